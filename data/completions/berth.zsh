#compdef berth
local -a lines
lines=(${(f)"$($words[1] __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
case $lines[1] in
:command*)
    local before=$((${lines[1]#* } + 1))
    shift $before words
    ((CURRENT -= before))
    _normal
    ;;
:files) _files ;;
*)
    lines=(${lines/$'\t'/:})
    _describe berth lines
    ;;
esac
