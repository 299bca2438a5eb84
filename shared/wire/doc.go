// Package wire is the protocol between coordinators and workers, over core NATS.
// It may import NATS and shared/fault, and knows nothing of what a job, request or result holds.
//
// # Subjects
//
// Every subject lies under kmeans.POOL:
//
//	workers        heard by every worker
//	coordinators   heard by every coordinator
//	to.ID          heard by one [Endpoint]
//	pull.ID        answered by one [Conn] with a chunk of a [Payload]
//	inbox.>        those answers
//
// # Messages
//
// Each message is a CBOR [Message] that states how things stand, not what has changed.
// So any of them may be lost or repeated, and nothing is acknowledged.
//
//   - A worker that starts greets the coordinators with an empty message, and each answers with a [Notice].
//   - A coordinator sends its Notice to all workers at every heartbeat. A worker joins the job if it has not,
//     and answers with its [Status]. These are the heartbeats of both sides.
//   - An [Order] asks one worker to run one request on a set of shards. The worker sends a Status with the outcome
//     when it is done, and one whenever it starts or ends loading a shard, so that its death points to a suspect.
//     It also reports its progress, less often the longer it runs.
//   - The coordinator repeats an Order when a Status shows that it, or its outcome, was lost.
//     A worker that already has the Order does not run it again.
//   - A last Notice ends the coordinator's part, and says whether the job will be tried again.
//
// The subjects, and the Program and From of a message, are the same in every version of the protocol,
// so that two programs can refuse each other by name.
//
// # Payloads
//
// Jobs, requests and results travel as payloads. A small payload lies inside its message, which makes a pass
// one round trip. A large one stays with its sender, and each receiver pulls it a few chunks at a time:
// NATS disconnects a client that has 64 MiB pending, so nothing large is ever pushed.
// Chunks have a connection of their own, and heartbeats never queue behind them.
package wire
