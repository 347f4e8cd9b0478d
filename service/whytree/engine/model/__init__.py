"""What a model is: plain data that can be stored, scored and read without its learner."""
