#compdef ndcm
# Loads the completion of the ndcm that is on the PATH, which replaces this function.
local script
(( $+commands[ndcm] )) && script=$(command ndcm completion zsh) && eval "$script" && _ndcm "$@"
