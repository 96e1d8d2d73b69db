"""Link prediction: rules and the embedding list candidates, and a fitted ranker orders them."""
