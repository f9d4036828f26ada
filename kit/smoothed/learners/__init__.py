"""The learners that `fit` chooses among. Each turns counts into a posterior."""
