package dataset

import (
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

func numberField(t arrow.DataType) *Field { return &Field{Kind: table.Number, Type: t} }

func TestRolesOfIntegers(t *testing.T) {
	for want, names := range map[role]string{
		idRole:    "id,ID#,id_cliente,idCliente,IDNumber,Order Id,CUSTOMERID,user_id_x,user_id_2,user_id_hash,RatecodeID,rate_id,uuid,rowid,SKUId",
		keyRole:   "customer_key,ProductKey,l_orderkey,C_CUSTKEY,ss_item_sk,fk_store,bill_to_customer_key",
		rowRole:   "index,idx,__index_level_0__,Unnamed: 0,Unnamed: 0.1,level_0,row_number,rownum,source_row",
		codeRole:  "zip,ZIPCode,zip5,billing_postcode,Postal Code,customer_zip_code_prefix,StockCode,InvoiceNo,l_linenumber,county_fips,sku",
		dateRole:  "date,Order Date,signup_date,InvoiceDate,timestamp,event_timestamp,created_at",
		labelRole: "cluster,Cluster Labels,kmeans_cluster,cluster_k5,label,class,target,prediction,segment",
		measurement: "key,song_key,key_presses,turkey,hotkey,uv_index,index_of_refraction,lines_of_code,code_3,GRID,humid,valid,paid," +
			"sales_to_date,days_since_order_date,update,candidate,year,time,id_count,zip_size,n_cluster,cluster_size,nodes_in_cluster,atomic_number,page_number,sales_target,passenger_class,level_1,x,",
	} {
		for name := range strings.SplitSeq(names, ",") {
			assert.Equal(t, want, roleOf(name, numberField(arrow.PrimitiveTypes.Int64)), name)
		}
	}
}

func TestFractionsSettleNamesWithTwoMeanings(t *testing.T) {
	for name, want := range map[string]role{
		"index": measurement, "target": measurement, "id_01": measurement, "latent_code": measurement, "user_id_emb_3": measurement,
		"user_id": idRole, "customer_key": keyRole, "zip": codeRole, "label": labelRole,
	} {
		assert.Equal(t, want, roleOf(name, numberField(arrow.PrimitiveTypes.Float64)), name)
	}
}

func BenchmarkRoleOf(b *testing.B) {
	field := numberField(arrow.PrimitiveTypes.Uint8)
	for i := 0; b.Loop(); i++ {
		roleOf("pixel_"+strconv.Itoa(i%784), field)
	}
}
