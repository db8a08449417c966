#compdef sear
# Completions for zsh. sear itself lists its commands and their options.
local -a verb choices
(( CURRENT > 2 )) && verb=($words[2])
[[ $verb[1] == (mem|c2c|causal) ]] && (( CURRENT > 3 )) && verb+=($words[3])
choices=(${(f)"$($words[1] $verb --list-options 2>/dev/null)"})
if [[ $choices[1] == -* && $PREFIX != -* ]]; then
    _files
else
    choices=("${(@)choices/$'\t'/:}")
    _describe sear choices
fi
