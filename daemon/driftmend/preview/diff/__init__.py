"""`driftmend diff`: two commits compared at every level, with no cluster.

pair.py       the two, and the branches that the change goes to
compare.py    runs the rest
side.py       one of them, expanded only as far as is asked
affected.py   how far the change reaches, and so what is asked
leads.py      which owners must be rendered anyway, to find those below them
directories.py    which GitSyncs must be built
inputs.py     what a GitSync would build from
top.py        the given path, without what its GitSyncs read
known.py      what the files tell of the cluster
charts.py     a chart's objects, with what it generates marked
branches.py   from the two desired states of each owner to a gated plan
remarks.py    the warnings, and what only a cluster could tell
"""
