"""The models that a search can try, their ensemble, and the gene that names a pipeline of them."""
