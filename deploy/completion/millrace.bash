# Bash completion for millrace(1).

# The first column of a command's table. A cluster that does not answer must not hold up the shell.
_millrace_column() {
    timeout 1 "${COMP_WORDS[0]}" "$@" 2>/dev/null | awk 'NR > 1 { print $1 }'
}

# Offers those lines of standard input that fit. Not with compgen -W, which would expand a circuit's name.
_millrace_offer() {
    local line
    while IFS= read -r line; do
        [[ $line == "$current"* ]] && printf -v line %q "$line" && COMPREPLY+=("$line")
    done
    return 0
}

_millrace() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local command='' arguments=0 flags='' choices='' index word
    COMPREPLY=()
    # Bash splits --flag=value into three words.
    [[ $current == = ]] && current=''
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    for ((index = 1; index < COMP_CWORD; ++index)); do
        word=${COMP_WORDS[index]}
        case $word in
            -h | --help | --version) ;;
            --all | --check | --commit | --insecure | --json | --memory | --no-check | --replace | --resident | \
                --blob | --blob-proof | --cells | --synthesis | --wait | --watch) ;;
            --*)
                [[ ${COMP_WORDS[index + 1]} == = ]] && ((++index))
                ((++index)) ;;
            *)
                case $command in
                    '') command=$word ;;
                    export | filecoin | circuit | config) command+=" $word" ;;
                    *) ((++arguments)) ;;
                esac ;;
        esac
    done

    case $command in
        '')
            flags='--config --version'
            choices='prove fullprove filecoin witness check commit open blob verify setup export bench up serve
                     circuit submit result cancel jobs status drain resume config timeline doctor tune' ;;
        export) choices='vkey calldata' ;;
        filecoin) choices='prove export' ;;
        circuit) choices='add list remove preload evict optimise' ;;
        config) choices='check reload' ;;
        prove) flags='--timings --r1cs --vkey --sym --circuit --backend --threads --vectors --config' ;;
        fullprove) flags='--timings --r1cs --vkey --sym --circuit --backend --threads --vectors --config' ;;
        witness) flags='--sym' ;;
        check) flags='--sym' ;;
        'filecoin prove') flags='--request --public --timings --backend --threads --config' ;;
        'filecoin export') flags='--request --partition --wtns --r1cs' ;;
        commit) flags='--length --check --no-check --circuit --timings --backend --threads --config' ;;
        open) flags='--at --length --circuit --timings --backend --threads --config' ;;
        blob) flags='--cells --blob-proof --length --circuit --timings --backend --threads --config' ;;
        setup) flags='--insecure --ptau --curve --filecoin --vkey --seed' ;;
        bench) flags='--circuit --size --curve --seed --keep --key --witness --runs --backend --threads --peer
                     --memory --resident --commit --no-check --filecoin --synthesis --json' ;;
        up) flags='--backend --threads --vectors --config' ;;
        serve) flags='--backend --threads --vectors --config' ;;
        'circuit add') flags='--r1cs --wasm --witness-program --filecoin --priority --replace --sample --vkey' ;;
        'circuit list') flags='--json' ;;
        submit) flags='--request --length --check --no-check --at --blob --cells --blob-proof --id --priority --deadline' ;;
        result) flags='--timings' ;;
        jobs) flags='--all --limit --before --json' ;;
        status) flags='--watch --interval --json' ;;
        drain) flags='--wait --worker' ;;
        resume) flags='--worker' ;;
        'config check') flags='--json' ;;
        'config reload') flags='--json' ;;
        timeline) flags='--json --html --perfetto' ;;
        tune) flags='--device' ;;
        doctor) flags='--json --backend --threads --vectors --config' ;;
    esac

    if ((index > COMP_CWORD)); then
        case $previous in
            --backend) choices='auto cuda cpu' ;;
            --vectors) choices='packed plain' ;;
            --circuit)
                [[ $command != bench ]] && { _millrace_offer < <(_millrace_column circuit list); return; }
                choices='bits dense' ;;
            --curve) choices='bn254 bls12-381' ;;
            --filecoin) choices=$(echo {porep,snap,wpost,winning}-{2k,8m,512m,32g,64g}) ;;
            --priority) choices='low normal high critical' ;;
            --before) _millrace_offer < <(_millrace_column jobs --all); return ;;
            *) choices='' ;;
        esac
    elif [[ $current == -* ]]; then
        choices="$flags --help"
    elif ((arguments == 0)); then
        case $command in
            serve) choices='coordinator synth gpu gateway' ;;
            submit | 'circuit remove' | 'circuit preload' | 'circuit evict' | 'circuit optimise')
                _millrace_offer < <(_millrace_column circuit list) ;;
            cancel) _millrace_offer < <(_millrace_column jobs) ;;
            result | jobs) _millrace_offer < <(_millrace_column jobs --all) ;;
        esac
    fi
    _millrace_offer < <(for word in $choices; do echo "$word"; done)
}

# With nothing on offer, bash completes file names.
complete -o default -F _millrace millrace
