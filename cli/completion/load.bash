# Loads the completion of the ndcm that is on the PATH.
type -P ndcm >/dev/null && eval "$(command ndcm completion bash)"
