"""`apply`: a run's rules, model and predictors, taken to other facts."""
