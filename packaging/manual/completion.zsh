#compdef plimsoll

local -a subcommands flags
local takes

# @COMMANDS@

_plimsoll_offer() {
    local kinds=$1 result=1 expl
    local -a ids
    if [[ $kinds == *job* ]]; then
        ids=(${${(f)"$(plimsoll q -limit 500 -af:j JobStatus 2>/dev/null)"}%% *})
        _wanted jobs expl job compadd -a ids && result=0
    fi
    if [[ $kinds == *command* ]]; then
        _describe command subcommands && result=0
    fi
    if [[ $kinds == *file* ]]; then
        _files && result=0
    fi
    return result
}

if ((CURRENT == 2)); then
    _arguments '--help[list the commands]' '--version[print the version]' '1: : _plimsoll_offer command'
    return
fi

local operands="*: : _plimsoll_offer $takes"
[[ $takes != *command* || $words[2] == help ]] || operands='*:: : _normal'
shift words
((CURRENT--))
_arguments -S $flags '--help[describe the command]' $operands
