"""Drawing, moving and erasing points while the clusters follow."""
