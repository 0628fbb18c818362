"""The KD-tree: its construction, and a compiled kernel for each kind of query.

These terms recur in its modules. A *gauge* is a quantity that is cheaper than the distance and
orders pairs in the same way: the squared distance under L2, and the distance itself under other
norms. A leaf holds at most 64 points, and a point's *place* is its position in its leaf. A *mask*
is a 64-bit set of places. *Lanes* are a SIMD vector of 64 floats, one for each place, and a *strip*
is a shorter vector of 16. Queries are answered for one leaf at a time, the *home* leaf.

Only `simd_instructions` loads numba, and only when a kernel has to be compiled.
"""
