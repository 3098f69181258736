function __berth_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l lines ($words[1] __complete $words[2..] "$typed" 2>/dev/null)
    switch "$lines[1]"
        case ':command*'
            set -l first (math (string split ' ' $lines[1])[2] + 2)
            complete -C (string join -- ' ' (string escape -- $words[$first..]) "$typed")
        case :files
            __fish_complete_path "$typed"
        case '*'
            string join -- \n $lines
    end
end
complete -c berth -f -a '(__berth_complete)'
