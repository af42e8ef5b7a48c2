"""The writer process: it records results and claims tasks, one transaction at a time.

| module | job |
| --- | --- |
| `process` | Answers the frontier's calls over a pipe. |
| `writer` | The transaction, which uses the rest. |
| `preparer` | Parses and compresses results, and splits a large batch. |
| `heartbeat` | Marks this worker alive, and releases dead workers' claims. |
| `recorder` | Writes each result's row, links and body. |
| `link_cache` | Deduplicates links, so that a menu is recorded once. |
| `link_graph` | Deduplicates URLs into rows, and gives each its depth, role and task. |
| `traps`, `rounds` | Trap detection: judges pages, and samples or cuts URL patterns. |
| `claims` | Leases connections and tasks to this worker. |
| `aux_requests` | Queues sitemaps, and a subclass's requests. |
| `hosts`, `start_url` | Notes each host's first pages, and where the start URL leads. |
| `rescope`, `stored_actions` | Applies changed options to stored rows. |
"""
