"""The model as data, and all that reads it: predicting, explaining, printing and the exports."""
