"""Private: runs jobs in pristine processes.

`jobs`, `pool` and `process` are the parent's side. `server` loads one tool and forks; `child` is
what each fork runs.
"""
