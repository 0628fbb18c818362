"""What the data's density says about eps and MinPts, for any algorithm that has them."""
