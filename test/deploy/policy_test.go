package deploy_test

import (
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// restrict gives the cluster's pods temporary keys that MinIO holds to a policy.
func (c *cluster) restrict(policy string) {
	client := sts.New(sts.Options{
		BaseEndpoint: &c.bucket.Endpoint, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider(rig.AccessKey, rig.SecretKey, ""),
	})
	role, err := client.AssumeRole(c.t.Context(), &sts.AssumeRoleInput{
		RoleArn: new("arn:aws:iam::111122223333:role/kmeans"), RoleSessionName: new("kmeans"),
		Policy: new(strings.ReplaceAll(policy, "my-bucket", strings.TrimPrefix(c.bucket.URL, "s3://"))),
	})
	require.NoError(c.t, err)
	keys := role.Credentials
	c.s3["AWS_ACCESS_KEY_ID"], c.s3["AWS_SECRET_ACCESS_KEY"] = *keys.AccessKeyId, *keys.SecretAccessKey
	c.s3["AWS_SESSION_TOKEN"] = *keys.SessionToken
}

func TestBucketPolicy(t *testing.T) {
	t.Parallel()
	needs(t, "minio")
	file, err := os.ReadFile(root + "/deploy/bucket-policy.json")
	require.NoError(t, err)
	policy := string(file)

	t.Run("is enough", func(t *testing.T) {
		c := newCluster(t, "deploy/cronjob")
		c.generate(1000)
		c.restrict(policy)
		c.runJob("kmeans-1")
		c.runJob("kmeans-2")
		require.NotNil(t, drive.Read(t, c.bucket.Store(), c.bucket.URL+"/results/nightly/kmeans-2").Drift)
	})

	// s3:AbortMultipartUpload is not here, as only a failed upload needs it.
	for name, action := range map[string]string{
		"listing": `"s3:ListBucket"`, "reading input": `"s3:GetObject"]`, "reading results": `"s3:GetObject",`,
		"writing": `"s3:PutObject"`, "deleting": `"s3:DeleteObject"`,
	} {
		t.Run("needs "+name, func(t *testing.T) {
			c := newCluster(t, "deploy/cronjob")
			c.generate(1000)
			harmless := `"s3:GetObjectTagging"` + action[strings.LastIndex(action, `"`)+1:]
			c.restrict(strings.Replace(policy, action, harmless, 1))
			coordinator := c.startJob("kmeans-1")[0]
			code := coordinator.Wait()
			require.Contains(t, c.job.fatalCodes(), code, coordinator.Stderr())
		})
	}
}
