"""A head of five tissues as a network of conductances, solved by reciprocity."""
