import { getOwnValue } from '../../lib/json.ts'
import { createWordSet } from '../../lib/text.ts'
import type { Guard, Operation } from '../schemas/rules.ts'
import { parseSteps } from '../ships/detect.ts'
import { type Argv, formatArgv } from './commands.ts'
import { type NormalizedRule, restoreOriginalText } from './normalize.ts'

// Parses the subject of a rule. Every word must be consumed: "commit secrets" does not forbid all commits, nor "deploy
// on Fridays" all deploys.

const OPTIONAL_OBJECT = '(?: (?:changes|code|work|files|commits?|branch(?:es)?|stuff|things))?'
const PULL_REQUEST = '(?:prs?|mrs?|pull[- ]requests?|merge[- ]requests?)'
const PACKAGES =
  '(?:new |more |extra |additional |third[- ]party |3rd[- ]party |external |other |npm |pip |python |nuget |go |node |js |pypi |rust |cargo |ruby |composer |php |pub |flutter )*(?:depend[ae]n\\w+|deps?|packages?|librar(?:y|ies)|libs?|crates?|gems?)'

/** To add an action, add its phrases here and its detection in operations.ts. */
const ACTION_PHRASES: [Operation[], string][] = [
  [
    ['forcePush'],
    `force[- ]?push(?:es|ing|ed)?${OPTIONAL_OBJECT}|forced push(?:es)?|push(?:ing)? (?:with )?(?:--?)?f(?:orce)?`,
  ],
  [['commit'], `(?:new )?comm?itt?(?:s|ing|ed)?${OPTIONAL_OBJECT}`],
  [
    ['push'],
    `push(?:es|ing|ed)?${OPTIONAL_OBJECT}(?: up)?(?: to (?:remote(?: repo\\w*)?|origin|github|gitlab|server|git))?`,
  ],
  [['mergePullRequest'], `merg(?:e|es|ing|ed) (?:own )?${PULL_REQUEST}|${PULL_REQUEST} merg(?:es|ing)`],
  [['merge'], `merg(?:e|es|ing|ed)${OPTIONAL_OBJECT}`],
  [['openPullRequest'], `(?:(?:open|creat|rais|mak|submit|fil|send|put)\\w* (?:up )?)?(?:new )?${PULL_REQUEST}`],
  [['deploy'], `deploy(?:s|ing|ed|ments?)?(?: (?:app|site|service|code|changes))?`],
  [
    ['publish'],
    `(?:publish(?:es|ing|ed)?|releas(?:e|es|ing|ed)|cut(?:ting)? releases?)(?: (?:new |npm |nuget |pypi |python )*(?:packages?|gems?|crates?|library|versions?|releases?))?(?: (?:to|on) (?:npm|pypi|crates\\.io|nuget|rubygems|pub\\.dev|maven central|registry))?`,
  ],
  [
    ['addDependency'],
    `(?:(?:add|install|introduc)\\w* |(?:pull|bring)(?:ing)? in |(?=new |more |extra |additional ))${PACKAGES}`,
  ],
  [['stash'], `stash(?:es|ing|ed)?${OPTIONAL_OBJECT}`],
  [['amend'], `amend(?:s|ing|ed)?(?: (?:existing |previous |last |old )?commits?)?|commit --amend`],
  [['rebase'], `rebas(?:e|es|e?ing|ed)${OPTIONAL_OBJECT}`],
  [['hardReset'], 'hard[- ]reset(?:s|ting)?|reset(?:ting)? (?:--)?hard'],
  [['forcePush', 'amend', 'rebase'], 'rewrit(?:e|ing|ten) (?:git |commit )?history|history rewrit(?:es|ing)'],
]
const ACTION_PATTERNS = ACTION_PHRASES.map(([actions, source]) => ({
  actions,
  pattern: new RegExp(
    `^(?:(?:do|run|us|mak|creat|perform|execut|trigger)\\w* |(?:try|attempt) to )?(?:git )?(?:${source})$`,
  ),
}))

const BRANCHES = createWordSet(
  'main master develop development dev trunk staging production prod release stable gh-pages qa',
)
const ENVIRONMENTS: Record<string, string> = {
  prod: 'production',
  production: 'production',
  live: 'production',
  staging: 'staging',
}

export const CHANGE_ACCESS = ['create', 'modify', 'delete'] as const
const CHANGE_VERB_STEM =
  '(?:edit|modif|chang|touch|alter|updat|overwrit|rewrit|writ|mess|tamper|regenerat|reformat|fiddl|patch|hand[- ]edit)'
const DELETE_VERB_STEM = '(?:delet|remov|renam|mov|eras|wip)'
const FILE_VERB = `(?:${CHANGE_VERB_STEM}|${DELETE_VERB_STEM}|creat|add|read)[a-z]*`
const FILE_VERB_PHRASE = new RegExp(
  `^(?:mak(?:e|ing) |do )?(${FILE_VERB}(?:(?:,| or| and|, or) ${FILE_VERB})*)(?: (?:to|with|in|into|of|on|at))? (.+)$`,
)
const GLOBS_BY_FILE_KIND: Record<string, string[]> = {
  lockfile: ['*.lock', '*.lockb', '*-lock.json', '*-lock.yaml', 'go.sum'],
  migration: ['migrations/', '**/db/migrate/'],
  test: ['test/', 'tests/', '__tests__/', '*.{test,spec}.{js,jsx,ts,tsx,mjs}', '*_test.*', 'test_*.py'],
  notebook: ['*.ipynb'],
  snapshot: ['*.snap'],
  workflow: ['.github/workflows/'],
  changelog: ['./CHANGELOG*'],
  readme: ['./README*'],
  license: ['./LICENSE*'],
  '.env': ['.env'],
}
const EXTENSIONLESS_PATH = /^(?:\w+file|node_modules|vendor|dist|codeowners|notice|pods)$/

/** Names that always denote a program. Those in `AMBIGUOUS_PROGRAMS` can also be a language or an English word. */
const UNAMBIGUOUS_PROGRAMS =
  createWordSet(`npm npx yarn pnpm bun pip pip3 poetry conda pipenv uv sudo docker docker-compose podman gradle gradlew
  mvn msbuild mamba nosetests jest vitest mocha pytest curl wget brew apt apt-get kubectl terraform tofu helm ssh scp rm psql gcloud`)
const AMBIGUOUS_PROGRAMS =
  createWordSet(`git gh python python3 node make go cargo grep rg sed awk cat find fd kill pkill killall chmod chown
  aws az prisma rails rake bundle composer dotnet flutter dart pod black ruff flake8 prettier eslint alembic dd mv cp ls cd`)
/** Quoted text that starts with one of these keywords is source code, not a command. */
const CODE_KEYWORDS = createWordSet(
  'as any new import from export const let var use using def class async await return select throw except type',
)
const PROSE_WORDS = createWordSet(
  'in on for to with without when if at as from that unless or and not before after while inside outside commands',
)

const LIST_SEPARATOR = /, (?:or |and |nor )?| (?:or|and|nor) /

/** Parses each item of `list` with `parseItem`. Returns undefined if any item fails to parse. */
function parseList<T>(
  list: string,
  parseItem: (item: string) => T[] | undefined,
  separator = LIST_SEPARATOR,
): T[] | undefined {
  const items = list.split(separator).map(parseItem)
  return items.every(item => item !== undefined) ? items.flat() : undefined
}

/** Matches a word that describes a branch but does not name it, as in "shared branch". */
const BRANCH_ADJECTIVE = /^(?:other|shared|protected|feature|new|own|wrong|same|current|remote|old|another)$/

function parseBranches(phrase: string, normalizedRule: NormalizedRule): string[] | undefined {
  const mentionsBranch = / branch(?:es)?$|^branch /.test(phrase)
  return parseList(phrase.replace(/ branch(?:es)?\b|^branch |(?:origin|remote)[ /]|^to | to(?= )/g, ''), item => {
    const name = restoreOriginalText(item, normalizedRule).replace(/^origin\//, '')
    if (name === 'default') return ['main', 'master']
    const segments = name.toLowerCase().split('/')
    if (segments.every(segment => BRANCHES.has(segment)))
      return phrase.endsWith('branches') && name === 'release' ? [name, `${name}/*`, `${name}-*`] : segments
    const isName = /^⟦\d+⟧$|[/*]/.test(item) || (mentionsBranch && !BRANCH_ADJECTIVE.test(name))
    return isName && /^[\w./*-]+$/.test(name) ? [name] : undefined
  })
}

function parseActionGuards(phrase: string, normalizedRule: NormalizedRule): Guard[] | undefined {
  const parseActions = (list: string) =>
    parseList(
      list,
      item =>
        ACTION_PATTERNS.find(({ pattern }) => pattern.test(restoreOriginalText(item, normalizedRule).toLowerCase()))
          ?.actions,
      /, (?:or |nor )?| (?:or|and|nor) |\//,
    )
  const untargetedActions = parseActions(phrase)
  if (untargetedActions) return untargetedActions.map(action => ({ type: 'operation', operations: [action] }))
  const targetMatch =
    /^(.+?) (?:to|into|on|onto|in|against) (.+)$/.exec(phrase) ??
    /^(.*push\w*) ((?:main|master|trunk|develop).*)$/.exec(phrase)
  const [, list = '', targetPhrase = ''] =
    targetMatch ?? /^(?=(?:prod|production|staging) (deploy\w*)$)(\w+)/.exec(phrase) ?? []
  const guards = parseActions(list)?.map((action): Guard | undefined => {
    const targets =
      action === 'deploy'
        ? parseList(targetPhrase, item => getOwnValue(ENVIRONMENTS, item.replace(/ env\w*$/, ''))?.split(' '))
        : /^(?:commit|push|forcePush|merge|mergePullRequest|amend|hardReset)$/.test(action) &&
          parseBranches(targetPhrase, normalizedRule)
    return targets
      ? {
          type: 'operation',
          operations: [action],
          ...(action === 'deploy' ? { environments: targets } : { branches: targets }),
        }
      : undefined
  })
  return guards?.every(guard => guard !== undefined) ? guards : undefined
}

/** Matches a reference to a path, such as "files in vendor directory" or "lock files". */
const PATH_PHRASE =
  /^(?<containerPrefix>(?:(?:all )?(?:files?|code|stuff|everything|nothing|contents?|snapshots|fixtures|data|(?:\w+ )?(?:data)?sets?|scripts|migrations|assets|notebooks) )?(?:in|under|inside(?: of)?|within|of|matching) |(?:folder|directory|dir) )?(?:file |folder |(?:entire|whole|generated|root|db|database|ci|github) )?(?<word>lock files?|\S+)(?: (?<kind>folders?|director(?:y|ies)|dirs?|files?|tree|submodule))?(?: in (?:repo )?root)?$/

/** Returns globs for the paths that `phrase` lists, or undefined if any item is not a path. */
export function parseGlobs(phrase: string, normalizedRule: NormalizedRule): string[] | undefined {
  return parseList(phrase, item => {
    const { containerPrefix, word = '', kind = '' } = PATH_PHRASE.exec(item)?.groups ?? {}
    const name = restoreOriginalText(word, normalizedRule)
      .replaceAll('\\', '/')
      .replace(/^@(?=\w*[/.])/, '')
    if (/\s/.test(name) && !/^lock file/.test(name)) return undefined
    const isDirectory = /^(?:fo|d|t|s)/.test(kind)
    const knownGlobs = isDirectory
      ? undefined
      : getOwnValue(GLOBS_BY_FILE_KIND, name.toLowerCase().replace(' ', '').replace(/s$/, ''))
    if (knownGlobs)
      return name === '.env' && kind === 'files' ? ['.env', '.env.!(example|sample|template)'] : knownGlobs
    if (/^\.\w+$/.test(name) && /^file/.test(kind)) return [`*${name}`]
    if (/[/*]|^\.\w|\w\.[a-z]\w*$/i.test(name) || EXTENSIONLESS_PATH.test(name.toLowerCase()))
      return [/\broot\b/.test(item) && !name.includes('/') ? `./${name}` : name]
    return /^[\w-]+$/.test(name) && (isDirectory || (containerPrefix && word.startsWith('⟦')))
      ? [`${name}/`]
      : undefined
  })
}

function parsePathGuards(phrase: string, normalizedRule: NormalizedRule, isAboutFiles: boolean): Guard[] | undefined {
  const [, verbs = '', object = phrase] = FILE_VERB_PHRASE.exec(phrase) ?? []
  const isChanging = new RegExp(`\\b${CHANGE_VERB_STEM}`).test(verbs)
  const isDeleting = !isChanging && new RegExp(`\\b${DELETE_VERB_STEM}`).test(verbs)
  // Without a verb, `try/catch` and `console.log` would be mistaken for paths.
  if (verbs ? !isChanging && !isDeleting : !isAboutFiles && !restoreOriginalText(phrase, normalizedRule).endsWith('/'))
    return undefined
  const globs = parseGlobs(object, normalizedRule)
  return globs && [{ type: 'path', globs, access: isDeleting ? ['delete'] : CHANGE_ACCESS }]
}

/**
 * Returns the argv that `item` names, or undefined unless it is clearly a command. `isAboutRunning` is true if the
 * sentence is about running `item` rather than using it in code.
 */
export function parseCommandPhrase(
  item: string,
  normalizedRule: NormalizedRule,
  isAboutRunning: boolean,
): Argv | undefined {
  const phrase = item.replace(/^(?:plain|bare|raw|global|system|command) | (?:commands?|flag|option|script|cli)$/g, '')
  const text = restoreOriginalText(phrase, normalizedRule)
  const isQuoted = /^⟦\d+⟧$/.test(phrase)
  const [step] = /[;|&(){}=]/.test(text.replace(/ -\S+=\S+/g, ''))
    ? []
    : parseSteps({ command: text.replace(/ <.*/, '') })
  const words = step?.wrappers[0] ?? step?.words ?? []
  const [name = ''] = text.split(' ')
  const maxPlainWordCount = /^(?:aws|az|gcloud|docker|prisma|npx|npm|kubectl|gh)$/.test(name) ? 2 : 1
  const isProse =
    phrase.startsWith('⟦') ||
    words.slice(1).filter(word => /^[a-z]+$/.test(word)).length > maxPlainWordCount ||
    words.some(word => PROSE_WORDS.has(word))
  if (words.length === 0 || (!isQuoted && isProse)) return undefined
  const hasFlag = words.some(word => /^--?[a-z]/i.test(word))
  const isScript = /^\.\/|\.(?:sh|ps1)$/.test(name) || (isAboutRunning && /\.(?:py|js|ts|rb)$/.test(name))
  // If the rule also quotes an identifier such as `findOne`, then `find` is code too.
  const isBesideCode = normalizedRule.quoted.some(other => /^[a-z]+[A-Z]\w*(?:\(\))?$/.test(other))
  const isKnownProgram =
    UNAMBIGUOUS_PROGRAMS.has(name) ||
    (AMBIGUOUS_PROGRAMS.has(name) && (isAboutRunning || (isQuoted && !isBesideCode) || name === 'git'))
  const isCommand =
    isKnownProgram ||
    isScript ||
    (isQuoted && words.length > 1 && /^[a-z][\w-]+$/.test(name) && !CODE_KEYWORDS.has(name)) ||
    (hasFlag && (isQuoted || words.length === 1 || AMBIGUOUS_PROGRAMS.has(name))) ||
    (isQuoted && ((isAboutRunning && /^[a-z]/.test(name)) || /^[A-Z][a-z]+-[A-Z]/.test(name)))
  return isCommand ? words : undefined
}

/** Matches an optional verb and a list of commands, such as "run npm or yarn". */
const COMMAND_LIST_PHRASE =
  /^(?:(?<verb>run|running|ran|execut\w+|call\w*|invok\w+|us(?:e|ing|ed)|pass\w*|typ\w+|kick\w* off|kick|launch\w*|do|doing|start\w*) )?(?<list>.+)$/

/** Matches "skip git hooks" or "bypass hooks with --no-verify". */
const SKIP_HOOKS_PHRASE = /^(?:skip|bypass)\w* (?:git |commit |pre-commit )*hooks?(?: with (?:⟦\d+⟧|--no-verify))?$/

function parseCommandGuards(phrase: string, normalizedRule: NormalizedRule): Guard[] | undefined {
  const { verb = '', list = '' } = COMMAND_LIST_PHRASE.exec(phrase)?.groups ?? {}
  if (SKIP_HOOKS_PHRASE.test(phrase)) return [{ type: 'command', patterns: ['--no-verify'] }]
  return parseList(list, item => {
    const words = parseCommandPhrase(item, normalizedRule, /^(?:r|exec|start|invok|typ|kick|launch)/.test(verb))
    return words && [{ type: 'command', patterns: [formatArgv(words)] }]
  })
}

function parseSingleKindGuards(
  phrase: string,
  normalizedRule: NormalizedRule,
  isAboutFiles: boolean,
): Guard[] | undefined {
  const isBranch = isAboutFiles && /^(?:main|master)\b| branch$/.test(phrase)
  return (
    parseActionGuards(isBranch ? `commit or push to ${phrase}` : phrase, normalizedRule) ??
    parsePathGuards(phrase, normalizedRule, isAboutFiles) ??
    parseCommandGuards(phrase, normalizedRule)
  )
}

/**
 * Returns the guards for `phrase`, or undefined unless all of it parses. `isAboutFiles` is true if the sentence form
 * implies modification, as "hands off" does.
 */
export function parseSubjectGuards(
  phrase: string,
  normalizedRule: NormalizedRule,
  isAboutFiles = false,
): Guard[] | undefined {
  // "Don't merge, rebase" forbids only the first.
  const isList = / (?:or|and|nor) |,.*,/.test(phrase) || (isAboutFiles && !/\s\S+\s/.test(phrase.replaceAll(', ', ',')))
  if (phrase.includes(',') && !isList) return undefined
  const guards = parseSingleKindGuards(phrase, normalizedRule, isAboutFiles)
  if (guards || (phrase.includes(',') && !/ n?or /.test(phrase))) return guards
  // Commit to the longest prefix that parses: backtracking would take exponential time on a long list.
  for (const { index, 0: separator } of [...phrase.matchAll(new RegExp(LIST_SEPARATOR, 'g'))].slice(0, 8).reverse()) {
    const leftGuards = parseSingleKindGuards(phrase.slice(0, index), normalizedRule, isAboutFiles)
    if (!leftGuards) continue
    const rightGuards = parseSubjectGuards(phrase.slice(index + separator.length), normalizedRule, isAboutFiles)
    return rightGuards && [...leftGuards, ...rightGuards]
  }
  return undefined
}
