# shellcheck shell=bash
_berth() {
    local lines typed=${COMP_WORDS[COMP_CWORD]}
    mapfile -t lines < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    case ${lines[0]-} in
    :command*)
        local offset=$((${lines[0]#* } + 1))
        if declare -F _command_offset >/dev/null; then
            _command_offset "$offset"
        elif ((offset == COMP_CWORD)); then
            mapfile -t COMPREPLY < <(compgen -c -- "$typed")
        else
            compopt -o default
        fi
        ;;
    :files) compopt -o default ;;
    *) COMPREPLY=("${lines[@]%%$'\t'*}") ;;
    esac
}
complete -F _berth berth
