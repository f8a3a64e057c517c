"""What a picture's nearest neighbours say about its kind: labels, clusters and oddness."""
