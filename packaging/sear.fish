# Completions for fish. sear itself lists its commands and their options.
function __sear_choices
    set -l words (commandline -opc)
    set -l verb $words[2]
    contains -- "$verb" mem c2c causal; and set verb $verb $words[3]
    set -l choices ($words[1] $verb --list-options 2>/dev/null)
    if string match -q -- '-*' $choices[1]; and not string match -q -- '-*' (commandline -ct)
        __fish_complete_path (commandline -ct)
    else
        printf '%s\n' $choices
    end
end
complete -c sear -f -a '(__sear_choices)'
