# Loads the completion of the ndcm that is on the PATH.
command -q ndcm; and command ndcm completion fish | source
