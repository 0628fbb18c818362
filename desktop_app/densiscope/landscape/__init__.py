"""The results at every eps at once: the k-distance plot, the eps landscape and the heat map."""
