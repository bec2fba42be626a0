# Completion of plimsoll for bash. It needs no other package.
# shellcheck shell=bash disable=SC2154

# @COMMANDS@

# Adds those of the words that begin as the one being typed, which is the caller's $typed.
_plimsoll_offer_words() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$*" -- "$typed")
}

_plimsoll_offer() {
    local kinds=$1 command=$2
    if [[ $kinds == *job* ]]; then
        _plimsoll_offer_words "$(plimsoll q -limit 500 -af:j JobStatus 2>/dev/null | cut -d ' ' -f 1)"
    fi
    if [[ $kinds == *command* && $command == help ]]; then
        _plimsoll_offer_words "${!_plimsoll_flags[@]}"
    elif [[ $kinds == *command* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$typed")
    fi
    # When nothing else fits, readline completes the name of a file.
    [[ $kinds == *file* ]] || compopt +o default
}

_plimsoll() {
    local typed=$2 before=$3 command=${COMP_WORDS[1]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        compopt +o default
        _plimsoll_offer_words "${!_plimsoll_flags[@]}" --help --version
    elif [[ $before == -- ]]; then
        _plimsoll_offer command,file "$command"
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        _plimsoll_offer file "$command"
    elif [[ ${_plimsoll_takes[$command,$before]-} ]]; then
        _plimsoll_offer "${_plimsoll_takes[$command,$before]}" "$command"
    elif [[ $typed == -* ]]; then
        _plimsoll_offer_words "${_plimsoll_flags[$command]-}"
    else
        _plimsoll_offer "${_plimsoll_takes[$command]-}" "$command"
    fi
}

complete -o default -F _plimsoll plimsoll
