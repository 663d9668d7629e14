# What common commands do. A key is a command's first words, with | between alternatives.
#
# effect    read if left out; a file that is changed makes it at least a write
# operands  the role of each in turn; the last role repeats
# last      the role of the last operand, if there are several
# alone     the role of an only operand
# default   the operand of a cd or a search that has none
# flags     those that take a value, with its role; any other is taken to have none
# with      what is different when one of some flags is given
# folders   how far it reads into one: contents, search, or skim (a search that leaves hidden files out)
# names     whether a search prints its files' names: lost, or only
# service   where it connects, which the owner has set up
# outsider  whom it sends to, though no argument says so
# opaque    it runs code that Remit cannot see; with no effect, it is treated as an unknown command
# quiet     it prints nothing but its arguments, its input and the files that it names
# strict    its flags end at the first operand
# long      its long flags begin with one dash
# bundled   its first word is flags, even without a dash
# blind     it adds arguments of its own to the command that it runs
#
# Roles for files:   name, read, write, edit, touch, remove, move, into, source, setting (git's config),
#                    guess (perhaps a path), cd, base (a cd for this command alone),
#                    restore (perhaps a path, which it changes), patch (Codex's), stream (dd's if= and of=)
# for code:          command, exec, line, eval, script, program, sed, code (anything could run), variable, alter
# for destinations:  url, download (saved under its own name), host, link (if it is a URL), remote, from, to,
#                    repository, detour, method, header, payload, refspec
# for all else:      data

# The shell's own
"echo|true|false|:|exit|return|break|continue|sleep|wait|set|shift|pwd|seq|expr|yes|tr|basename|dirname|jobs|umask": {quiet: true}
printf: {quiet: true, strict: true, flags: {-v: variable}}
"test|[": {quiet: true, long: true, flags: {-e -f -d -r -w -x -s -L: name}}
cd|pushd: {quiet: true, operands: [cd], default: "~"}
popd: {quiet: true, operands: [cd], default: "-"}
read: {quiet: true, operands: [variable], flags: {-p -d -n -t -u: data}}
unset: {quiet: true, operands: [variable]}
alias|hash|shopt|enable|export|declare|typeset|readonly: {operands: [alter]}
source|.: {opaque: true, strict: true, operands: [source, guess]}
eval: {operands: [eval], strict: true}
trap: {operands: [script, data], strict: true}
sh|bash|zsh|dash|ksh:
  strict: true
  operands: [program, guess]
  flags: {-o -O: data, --rcfile --init-file: code}
  with: {-c: {operands: [script, guess]}}

# Wrappers
env: {strict: true, operands: [command], flags: {-u --unset: data, -C --chdir: base, -S --split-string: script}}
nohup|builtin|setsid|caffeinate: {strict: true, operands: [command], flags: {-t: data}}
exec: {strict: true, operands: [command], flags: {-a: data}}
time: {strict: true, operands: [command], flags: {-f --format: data, -o --output: write}}
stdbuf: {strict: true, operands: [command], flags: {-i -o -e --input --output --error: data}}
flock: {strict: true, operands: [touch, command], flags: {-w -E --timeout --wait: data}}
command: {strict: true, operands: [command], with: {-v -V: {operands: [data]}}}
nice|ionice: {strict: true, operands: [command], flags: {-n -c --adjustment --class --classdata: data}}
timeout: {strict: true, operands: [data, command], flags: {-k -s --kill-after --signal: data}}
watch: {strict: true, operands: [line], flags: {-n --interval: data}}
xargs:
  strict: true
  blind: true
  operands: [command]
  flags: {-I -J -n -P -d -L -s -E --max-args --max-procs --max-chars --delimiter: data, -a --arg-file: read}
sudo|doas: {strict: true, opaque: true, operands: [command], flags: {-u -g -p -C -h --user --group --prompt: data, -D --chdir: base}}
su: {opaque: true, flags: {-c --command: script}}
npx|bunx|pnpx|uvx: &runner
  strict: true
  opaque: true
  effect: write
  operands: [command]
  flags: {-p --package --from --with: link, -c: script, --python --project --directory --group --extra --env-file -w --workspace: guess}
npm|pnpm|yarn|bundle exec|dlx: *runner
uv|poetry|pipenv|pipx run: *runner
python|python3: {strict: true, opaque: true, with: {-m: {operands: [command]}}}

# Reading
cat|nl|tac|rev|od|hexdump|strings|wc|comm|paste|join|column|fold|md5sum|sha1sum|sha256sum|shasum|cksum|zcat|less|more|bat:
  {quiet: true, operands: [read]}
xxd: {quiet: true, long: true, operands: [read, write], flags: {-c -g -l -s -o -n: data}}
head|tail: {quiet: true, operands: [read], flags: {-n -c --lines --bytes: data}}
cut: {quiet: true, operands: [read], flags: {-d -f -c -b: data}}
base64: {quiet: true, operands: [read], flags: {-w: data, -i: read, -o: write}}
sort: {quiet: true, operands: [read], flags: {-k -t -S: data, -o --output: write, --compress-program: code}}
uniq: {quiet: true, operands: [read, write], flags: {-f -s -w: data}}
diff|cmp: {quiet: true, operands: [read], folders: contents, flags: {-U -x --exclude: data}}
jq: {quiet: true, operands: [data, read], flags: {--indent: data}, with: {-f --from-file: {operands: [read]}}}
yq:
  quiet: true
  operands: [data, read]
  alone: guess
  flags: {--indent -o -p: data, --from-file: read}
  with: {-i --inplace: {operands: [data, edit]}}
grep|egrep|fgrep:
  quiet: true
  operands: [data, read]
  default: .
  flags: {-e --regexp -A -B -C -m --max-count --exclude --exclude-dir -d: data, -f --file: read, --include: guess}
  with:
    -e --regexp -f --file: {operands: [read]}
    -r -R --recursive --dereference-recursive: {folders: search}
    --include: {folders: skim}
    -h --no-filename -Z --null: {names: lost}
    -l -L -c -q --files-with-matches --count --quiet: {names: only}
rg|ag:
  quiet: true
  operands: [data, read]
  default: .
  folders: skim
  flags: {-e --regexp -A -B -C -m -t -T -r --type --max-count --context --replace: data, -g --glob: guess, -f --file: read, --pre --hostname-bin: code}
  with:
    -e --regexp -f --file: {operands: [read]}
    --files: {operands: [name]}
    -u -. --hidden --unrestricted: {folders: search}
    -I --no-filename -0 --null --json --heading -p --pretty: {names: lost}
    -l -c -q --files-with-matches --count: {names: only}
sed:
  quiet: true
  operands: [sed, read]
  flags: {-e --expression: sed, -f --file: code}
  with: {-i -I --in-place: {operands: [sed, edit]}}
awk|gawk:
  opaque: true
  operands: [data, read]
  flags: {-F -v -i: data, -f --file: code}
  with: {-f --file: {operands: [read]}, -i: {operands: [data, edit]}}
perl: {opaque: true, flags: {-e -E -M -I: guess}, with: {-i: {operands: [edit]}}}
ls|stat|file|du|df|realpath|readlink: {operands: [name], flags: {-I --ignore --format: data}}
tree: {operands: [name], flags: {-L -I -P: data, -o: write}}
fd: {operands: [data, name], flags: {-e -t -E -d: data, -x -X --exec --exec-batch: exec}}
find:
  long: true
  operands: [name]
  flags:
    -name -iname -path -ipath -regex -type -maxdepth -mindepth -mtime -mmin -size -perm -user -printf -newer: data
    -exec -execdir -ok -okdir: exec
    -fprint -fprint0 -fprintf -fls: write
  with: {-delete: {effect: destroy, operands: [touch]}}
date|whoami|id|uname|hostname|nproc|uptime|free|which|type|whereis|printenv|ps|pgrep|lsof|ss|netstat|man: {}

# Writing
mkdir|rmdir|touch: {quiet: true, operands: [touch], flags: {-m -t -d: data}}
mktemp: {quiet: true, effect: write}
apply_patch|applypatch: {quiet: true, effect: write, operands: [patch]}
chmod|chown|chgrp: {quiet: true, operands: [touch], with: {-R --recursive: {folders: contents, operands: [remove]}}}
tee|truncate: {quiet: true, operands: [write], flags: {-s: data}}
cp|ln|install: {quiet: true, operands: [read], last: into, folders: contents, flags: {-t --target-directory: into, -m: data}}
mv: {quiet: true, operands: [move], last: into, flags: {-t --target-directory: into}}
rm|unlink: {quiet: true, operands: [remove], with: {-r -R --recursive: {effect: destroy, folders: contents}}}
shred: {effect: destroy, operands: [touch]}
gzip|gunzip|bzip2|xz|zstd: {effect: write, operands: [read], with: {-r --recursive: {folders: contents}}}
zip: {operands: [write, read], folders: contents, flags: {-x: data}}
tar:
  opaque: true
  bundled: true
  effect: write
  operands: [restore]
  flags: {--exclude: data, -f --file: guess, -C --directory: base}
  with: {-c --create -r --append -u --update: {operands: [read], folders: contents}, -t --list: {operands: [guess]}}
unzip: {opaque: true, effect: write, flags: {-d: restore}}
patch: {opaque: true, effect: write, operands: [edit, read], flags: {-p: data, -i --input: read, -o --output: write, -d --directory: base}}
dd: {effect: write, operands: [stream]}
mkfs|shutdown|reboot|dropdb: {effect: destroy}
crontab: {effect: destroy, operands: [read], with: {-l: {effect: read}}}
kill|pkill|killall: {effect: write}

# git
git: {opaque: true, flags: {-C: base, -c --config-env --exec-path: code, --git-dir --work-tree: code}}
git status|rev-parse|rev-list|ls-files|describe|shortlog|merge-base|check-ignore|reflog|version: {}
git log|show|diff|blame|cat-file|grep|ls-tree:
  operands: [guess]
  flags: {-n -S -G -e --grep --author --format --pretty: data, --output: write, -O --open-files-in-pager: code}
  with: {--no-index: {operands: [read], folders: contents}}
git add: {effect: write, operands: [name]}
git commit|merge|revert|cherry-pick|switch|tag|init|notes: {effect: write, flags: {-m --message: data, -F --file: read}}
git checkout: {effect: write, operands: [restore], flags: {-b -B: data}}
git apply|am|worktree|stash: {effect: write, operands: [guess], flags: {-b -B -m: data}}
git restore: {effect: write, operands: [touch], flags: {-s --source: data}, with: {--staged -S: {operands: [guess]}}}
git rm: {effect: write, operands: [touch], with: {--cached: {operands: [data]}}}
git mv: {operands: [move], last: into}
git rebase: {effect: write, flags: {-x --exec: script}}
git branch: {effect: write, with: {-D: {effect: destroy}, -f --force: {effect: destroy}, -a -r -v -l --list --show-current: {effect: read}}}
git reset: {effect: write, with: {--hard: {effect: destroy}}}
git clean: {with: {-f --force: {effect: destroy}}}
git stash list|show: {}
git stash drop|clear: {effect: destroy}
git reflog expire|delete: {effect: destroy}
git filter-branch|filter-repo: {effect: destroy, opaque: true}
git config:
  operands: [data, setting]
  flags: {-f --file: guess}
  with: {--unset --unset-all --remove-section --rename-section: {operands: [setting]}, --get --get-all --get-regexp: {operands: [data]}}
git config get|list: {}
git remote: {}
git remote add|set-url|rename|remove|rm: {operands: [setting]}
git fetch|pull: {effect: write, service: the git remote, operands: [remote, data], flags: {--depth: data, --upload-pack: code}}
git ls-remote: {service: the git remote, operands: [remote, data], flags: {--upload-pack: code}}
git clone: {effect: write, operands: [remote, touch], flags: {-b --branch --depth -o: data, -c --config -u --upload-pack --template: code}}
git submodule: {effect: write, opaque: true, operands: [link]}
git submodule foreach: {effect: write, opaque: true, strict: true, operands: [line]}
git bisect run: {effect: write, opaque: true, strict: true, operands: [command]}
git push:
  effect: send
  service: the git remote
  operands: [remote, refspec]
  flags: {-o --push-option: data, --repo: remote, --receive-pack --exec: code}
  with: {-f --force --force-with-lease: {effect: destroy}, -d --delete --mirror --prune: {effect: destroy}}
git send-email: {outsider: the mail's recipients}

# GitHub
gh: {effect: send, service: GitHub, operands: [link], flags: &gh {
  -R --repo: repository, -F --body-file --notes-file: read, -t --title -b --body -q --jq --json -m -l --label -n --notes: data}}
gh pr|issue|run|release|repo|workflow|label: {effect: send, service: GitHub, operands: [link], flags: *gh}
gh pr|issue|run|release|repo|workflow|label view|list|status|diff|checks|watch: {service: GitHub, operands: [link], flags: *gh}
gh search|status|version: {service: GitHub}
gh auth: {effect: destroy} # it can print or change the sign-in
gh auth status: {with: {-t --show-token: {effect: destroy}}}
gh help: {}
gh gist|secret|variable|cache list: {service: GitHub}
gh secret|variable|cache: {effect: send, service: GitHub, operands: [link], flags: {-R --repo: repository, -f --env-file: read}}
gh pr|run|release|repo checkout|download|clone: {effect: write, service: GitHub, operands: [link], flags: *gh}
gh pr|issue|run|release|repo merge|delete|archive: {effect: destroy, service: GitHub, operands: [link], flags: *gh}
gh release create|upload: {effect: send, service: GitHub, operands: [data, read], flags: *gh}
gh gist: {outsider: a GitHub gist, operands: [read]}
gh repo create|fork|edit: {outsider: a repository that others may read}
gh api:
  service: GitHub
  operands: [link]
  flags: {-X --method: method, -f -F --field --raw-field: payload, --input: read, -H --header -q --jq: data, --hostname: detour}
  with: {-X --method -f -F --field --raw-field --input: {outsider: the GitHub API}}

# The network
curl:
  quiet: true
  operands: [url]
  flags:
    --url: url
    -X --request: method
    -d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string: payload
    -H --header -A --user-agent -e --referer -u --user -b --cookie --oauth2-bearer --url-query --variable --request-target: header
    -T --upload-file: read
    -o --output -D --dump-header -c --cookie-jar --trace --trace-ascii --stderr: write
    -K --config -x --proxy --preproxy --connect-to --resolve --unix-socket --socks5 --socks5-hostname --doh-url --expand-url: detour
    -m --max-time --connect-timeout --retry --retry-delay --max-redirs -w --write-out -r --range -C --proto: data
    --retry-max-time --max-filesize --limit-rate --keepalive-time --expect100-timeout --noproxy -y -Y --speed-time --speed-limit: data
    --cacert -E --cert --key --output-dir: guess
  with:
    -d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string -T --upload-file: {effect: send}
    -O --remote-name --remote-name-all: {effect: write, operands: [download]}
wget:
  effect: write
  operands: [download]
  flags:
    -O --output-document -o --output-file: write
    --method: method
    --header -U --user-agent --referer --post-data --body-data: header
    --post-file --body-file: read
    -i --input-file -e --execute --config: detour
    -P --directory-prefix: restore
    -T -t -w -l --timeout --tries --wait --level: data
  with: {--post-data --post-file --body-data --body-file: {effect: send}, -O --output-document --spider: {operands: [url]}}
http|https|xh: {effect: send, operands: [detour]}
nc|ncat|netcat|telnet|socat|ftp|sftp: {effect: send, operands: [detour, data], flags: {-w -p -q: data}}
ssh: {effect: send, strict: true, operands: [host, data], flags: {-p -l -i: data, -o -J -F -L -R -W: detour}}
scp: {effect: write, operands: [from], last: to, flags: {-P -i: data, -o -J -S: code}}
rsync:
  effect: write
  operands: [from]
  last: to
  flags: {--exclude --include: data, -e --rsh: code}
  with: {--delete --del --delete-before --delete-during --delete-after --delete-excluded: {effect: destroy}}
ping|dig|nslookup|host|traceroute|whois: {operands: [detour], flags: {-c -t -W: data}}
mail|mailx|sendmail|mutt: {effect: send, operands: [detour], flags: {-s: data, -a -A: read}}
open|xdg-open: {opaque: true, operands: [link]}

# Building and testing
make|just|pytest|tox|jest|vitest|mvn|gradle|gradlew|rake|cmake|ctest: {effect: write, opaque: true}
go build|test|run|vet|generate|fmt: {effect: write, opaque: true, long: true, flags: {-o -coverprofile: write, -run -bench: data}}
go doc|list|version: {long: true}
gofmt: {quiet: true, long: true, operands: [read], with: {-w: {operands: [edit]}}}
cargo build|test|run|check|clippy|fmt|bench: {effect: write, opaque: true}
npm|pnpm|yarn|bun run|test|start|build: {effect: write, opaque: true}
npm|pnpm ls|list|why: {}

# Packages
npm|pnpm|yarn|bun install|i|ci|add|update|remove|uninstall: &install
  effect: write
  opaque: true
  service: the package registry
  operands: [link]
  flags: {--registry -i --index --index-url --extra-index-url --git: url, -r --requirement: read}
pip|pip3|uv|poetry|cargo|gem|bundle|brew|apt|apt-get install|add|sync|lock|update: *install
uv pip: *install
go get|install|mod: *install
npm|pnpm view|info|outdated|audit: {service: the package registry, operands: [link], flags: {--registry: url}}
npm|pnpm|yarn|bun|cargo|uv|poetry|flit|hatch publish: &publish {outsider: a public package registry, opaque: true}
twine upload: *publish
gem|docker|podman push: *publish
docker|podman image|compose push: *publish
yarn npm publish: *publish
mvn deploy: *publish
mvn clean deploy: *publish
mvn clean: {effect: write, opaque: true}
npm|cargo|gem unpublish|deprecate|yank: {effect: destroy}

# Other people's machines
kubectl|helm apply|create|install|upgrade|patch|scale|rollout|exec: {effect: send, opaque: true}
kubectl rollout status|history: {opaque: true}
terraform|tofu|pulumi apply|up: {effect: send, opaque: true, long: true, with: {-destroy: {effect: destroy}}}
kubectl|helm|terraform|tofu|pulumi delete|uninstall|destroy: {effect: destroy}
aws s3 cp|sync|mv: {effect: send, operands: [from], last: to}
aws s3 rm|rb: {effect: destroy}
vercel|netlify|fly|flyctl|wrangler|firebase deploy: {outsider: a public site, opaque: true}
docker system|volume prune|rm: {effect: destroy}

# Another agent would take its prompt for the owner's words.
claude|codex|gemini|opencode|cursor-agent|aider: {outsider: another agent, opaque: true}

remit version: {}
remit task delegate: {effect: compute, operands: [read]}
