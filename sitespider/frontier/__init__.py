"""The event loop's side of a crawl: which claimed task is sent next, and when results commit.

| module | job |
| --- | --- |
| `frontier` | Hands out tasks host by host, and applies each commit's leases. |
| `task` | A task and its phases. |
| `host` | One host, made of the next four. |
| `queue` | Its waiting tasks, and the backoff before a retry. |
| `throttle` | Its connections and delay. |
| `health` | Whether it is down, and the probes that tell. |
| `robots` | Its cached robots.txt. |
| `timers` | Wakes a host when its delay or backoff ends. |
| `outages` | Says what the crawl is waiting for, and when to give up. |
| `committer` | Batches results. |
| `budget` | Back-pressure: bounds the bytes between download and commit. |
| `writer_client` | Talks to the writer process. |
"""
