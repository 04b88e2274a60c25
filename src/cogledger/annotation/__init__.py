"""Topic taxonomies, the back ends that annotate sentences, and the discourse features."""
