"""`driftmend diff`: two commits compared at every level, with no cluster.

side.py       one of the two, expanded only as far as is asked
affected.py   which owners the change can affect, and so what is asked
leads.py      which must be rendered anyway, to find those below them
charts.py     a chart's objects, with what it generates marked
branches.py   from the two desired states of each owner to a gated plan
remarks.py    the warnings, and what only a cluster could tell
compare.py    runs these
"""
