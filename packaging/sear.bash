# Completions for bash. sear itself lists its commands and their options.
_sear() {
    local word=${COMP_WORDS[COMP_CWORD]} path=() choices
    ((COMP_CWORD > 1)) && path=("${COMP_WORDS[1]}")
    [[ ${path[0]} == @(mem|c2c|causal) ]] && ((COMP_CWORD > 2)) && path+=("${COMP_WORDS[2]}")
    [[ ${path[*]} == *[!a-z0-9\ ]* ]] && return
    choices=$("$1" "${path[@]}" --list-options 2>/dev/null | cut -f1)
    [[ $choices == -* && $word != -* ]] && return
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _sear sear
