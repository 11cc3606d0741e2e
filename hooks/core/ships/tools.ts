import type { ShipKind } from '../schemas/log.ts'
import { CHECK_PATTERNS, type OutputPatterns, TEST_PATTERNS } from './output-patterns.ts'

/** A check is not a ship, but its verdict is recorded. */
export type AttemptKind = ShipKind | 'check'

/** A command that ships or checks. To support a tool, add an entry to one of the tables below. */
export type Tool = {
  kind: AttemptKind
  /** Space-separated program names. */
  names: string
  /** Matched against the operands, without flags. If undefined, any operands match. */
  verb?: RegExp
  /** Must match the joined arguments, for a tool that ships only with a certain flag. */
  requiredArgs?: RegExp
  /** Matches the joined arguments if the tool ships nothing, in addition to the common help and dry-run flags. */
  excludedArgs?: RegExp
  /** The exit status is not proof, because the tool can also succeed without shipping. */
  needsOutput?: true
  patterns: OutputPatterns[]
}

type ToolOptions = Omit<Tool, 'kind' | 'names' | 'patterns'>

const RUNNERS = TEST_PATTERNS
export const ALL_TEST_PATTERNS: OutputPatterns[] = Object.values(RUNNERS)

const defineTestTool = (names: string, patterns: OutputPatterns[], options: ToolOptions = {}): Tool => ({
  kind: 'test',
  names,
  patterns: patterns.includes(RUNNERS.plain) ? patterns : [...patterns, RUNNERS.plain],
  ...options,
})
const createToolFactory =
  (kind: ShipKind) =>
  (
    names: string,
    verb: RegExp,
    { done, failed, idle, ...options }: Omit<OutputPatterns, 'names'> & ToolOptions,
  ): Tool => ({
    kind,
    names,
    verb,
    patterns: [{ done, failed, idle }],
    ...options,
  })
const defineCommitTool = createToolFactory('commit')
const definePushTool = createToolFactory('push')
const definePrTool = createToolFactory('pr')
const defineDeployTool = createToolFactory('deploy')
const definePublishTool = createToolFactory('publish')

const TEST_VERB = /^test(?: |$)/
const DEPLOY_VERB = /^deploy(?: |$)/
const PUBLISH_VERB = /^publish(?: |$)/
const ERROR_LINE = /^\W{0,4}(?:Error|ERROR|error)\b/m
const GRADLE_SKIP_FLAGS = / (?:-m|(?:-x|--exclude-task) :?test) /
const MAVEN_SKIP_FLAGS = / -D(?:skipTests|maven\.test\.skip)(?:=true)? /

/** Matches git's commit summary, such as `[main 1a2b3c4] Fix the parser`, and captures the SHA and the subject. */
export const GIT_COMMITTED = /^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] ?(.*)/m

const VERSION_CONTROL_TOOLS: Tool[] = [
  defineCommitTool('git', /^(?:commit|revert)(?: |$)/, {
    done: /^\[[^\]\n]{1,200} [0-9a-f]{7,40}\]/m,
    failed: /^fatal: failed to write commit object|^error: gpg failed|^Aborting commit|^Author identity unknown/m,
    // rtk exits 0 when git has failed.
    idle: /^(?:nothing|no changes) (?:added )?to commit|^FAILED: git commit/m,
    excludedArgs: / (?:--short|--porcelain|--long|--no-commit|--abort|--quit|--skip) | revert .*-n /,
  }),
  defineCommitTool('jj', /^(?:commit|ci)(?: |$)/, {
    done: /^Parent commit.{0,20}: \w+ \w+ /m,
    idle: /^Nothing changed/m,
    failed: ERROR_LINE,
  }),
  defineCommitTool('hg sl', /^(?:commit|ci)(?: |$)/, { done: /^committed changeset/m, idle: /^nothing changed/m }),
  definePushTool('git', /^push(?: (?!\S+ :)|$)/, {
    done: /^To \S+\n(?: [!=-].*\n)*(?: [ +] ?[0-9a-f]{7,}\.{2,3}[0-9a-f]{7,}| \* \[new |[ +*]\t\S+\t)|^ [ +*] ?(?:[0-9a-f]{7,}\.{2,3}[0-9a-f]{7,}|\[new branch\]) +\S+ +-> (?!origin\/|upstream\/)(?<!^From [\s\S]{0,400})|^remote: +https:\S+\/(?:pull\/new\/|merge_requests\/new)/m,
    idle: /^Everything up-to-date|^=\t|^ - \[deleted\]|^FAILED: git push|^ok \(up-to-date\)/m,
    failed: /^error: failed to push|^ ! \[/m,
    excludedArgs: / (?:-[fuqv]*n[fuqv]*|-d|--delete) /,
  }),
  definePushTool('jj', /^git push/, {
    done: /^Changes to push to /m,
    idle: /^Nothing changed|^Dry-run requested/m,
    failed: /^(?:Error|Dry-run requested)/m,
  }),
  definePushTool('hg', /^push/, { done: /^(?:remote: )?added [1-9]\d* changesets/m, failed: /^abort:/m }),
  definePrTool('gh', /^pr (?:create|new)/, {
    done: /^https:\/\/\S+\/pull\/\d+$/m,
    failed: /already exists|^pull request create failed|^GraphQL:|^aborted:/m,
    excludedArgs: / (?:-w|--web) /,
  }),
  definePrTool('gh', /^pr merge/, {
    done: /(?:Merged|and merged) pull request/,
    failed: /^X |^GraphQL:/m,
    idle: /already merged|will be (?:automatically merged|added to the merge queue)/,
    excludedArgs: / --(?:disable-)?auto /,
  }),
  definePrTool('glab', /^mr (?:create|new)/, {
    done: /^ *https:\/\/\S+\/merge_requests\/\d+$/m,
    failed: /already exists|ERROR|^Failed/m,
    excludedArgs: / (?:-w|--web) /,
  }),
  definePrTool('glab', /^mr (?:merge|accept)/, {
    done: /^\W{0,3}Merged!?$/m,
    idle: /Will auto-merge/,
    failed: ERROR_LINE,
  }),
]

const TEST_TOOLS: Tool[] = [
  defineTestTool('jest', [RUNNERS.jest], { excludedArgs: / --(?:listTests|showConfig|clearCache|init) / }),
  defineTestTool('vitest', [RUNNERS.jest], { verb: /^(?!(?:list|init|bench)(?: |$))/ }),
  defineTestTool('react-scripts craco vue-cli-service ng', ALL_TEST_PATTERNS, { verb: /^(?:test|e2e)/ }),
  defineTestTool('mocha _mocha', [RUNNERS.mocha], { verb: /^(?!init)/, excludedArgs: / --list-\w+ / }),
  defineTestTool('hardhat', [RUNNERS.mocha], { verb: TEST_VERB }),
  defineTestTool('playwright', [RUNNERS.playwright], { verb: TEST_VERB, excludedArgs: / --ui / }),
  defineTestTool('cypress karma', [RUNNERS.browser], { verb: /^(?:run|start)/ }),
  defineTestTool('node tsx', [RUNNERS.node], { requiredArgs: / --test / }),
  defineTestTool('tap tape borp', [RUNNERS.node], { verb: /^(?!(?:report|list|plugin|config|versions?)(?: |$))/ }),
  defineTestTool('ava', [RUNNERS.ava], { verb: /^(?!reset-cache)/ }),
  defineTestTool('bun', [RUNNERS.bun], { verb: TEST_VERB }),
  defineTestTool('deno', [RUNNERS.deno], { verb: TEST_VERB }),
  defineTestTool('pytest py.test', [RUNNERS.pytest, RUNNERS.pytestProgress], {
    excludedArgs: / --(?:co|collect-?only|fixtures\S*|markers|setup-(?:plan|only)|cache-show) /,
  }),
  defineTestTool('unittest nose2 nosetests', [RUNNERS.unittest]),
  defineTestTool('manage.py django-admin django hatch setup.py', [RUNNERS.unittest, RUNNERS.pytest], {
    verb: TEST_VERB,
  }),
  defineTestTool('tox nox', [RUNNERS.pytest, RUNNERS.unittest, RUNNERS.tox], {
    verb: /^(?!(?:list|l|config|c|devenv|quickstart)(?: |$))/,
    excludedArgs:
      / (?:-l|-a|-av|--listenvs\S*|--list-sessions|--notest|--showconfig|--install-only|-[es] (?:lint|docs|format|fmt|type|mypy|flake8|ruff|build|style)\w*) /,
  }),
  defineTestTool('go', [RUNNERS.go], {
    verb: TEST_VERB,
    excludedArgs: / (?:-c|-n|-list(?:=\S+)?|-run[= ](?:\^?\$|\^?(?:NONE|none|XXX|xxx)\$?)) /,
  }),
  defineTestTool('gotestsum ginkgo', [RUNNERS.go], { verb: /^(?!(?:build|bootstrap|generate|version|tool)(?: |$))/ }),
  defineTestTool('cargo cross', [RUNNERS.cargo], { verb: /^(?:test|t|nextest r(?:un)?)(?: |$)/ }),
  defineTestTool('cargo', [RUNNERS.cargo], { verb: /^(?:llvm-cov|tarpaulin|miri test|insta test)/, needsOutput: true }),
  defineTestTool('mvn mvnw mvnd', [RUNNERS.maven], {
    verb: /(?:^| )(?:test|verify|integration-test|surefire:test)(?: |$)/,
    excludedArgs: MAVEN_SKIP_FLAGS,
  }),
  defineTestTool('mvn mvnw mvnd', [RUNNERS.maven], {
    verb: /(?:^| )(?:package|install|deploy)(?: |$)/,
    excludedArgs: MAVEN_SKIP_FLAGS,
    needsOutput: true,
  }),
  defineTestTool(
    'gradle gradlew',
    [
      RUNNERS.gradle,
      {
        done: /^BUILD SUCCESSFUL(?<!:\w*[tT]est (?:NO-SOURCE|SKIPPED|UP-TO-DATE)[\s\S]{0,400})(?!.*\n(\d+) actionable tasks?: \1 up)/m,
      },
    ],
    {
      verb: /(?:^|[ :])(?:test(?:\w*UnitTest)?|(?!compile|assemble|clean)\w+Tests?)(?: |$)/,
      excludedArgs: GRADLE_SKIP_FLAGS,
    },
  ),
  defineTestTool('gradle gradlew', [RUNNERS.gradle], {
    verb: /(?:^|[ :])(?:build|check)(?: |$)/,
    excludedArgs: GRADLE_SKIP_FLAGS,
    needsOutput: true,
  }),
  defineTestTool('sbt mill scala-cli', [RUNNERS.sbt], { verb: /(?:^|[ ./;])test(?:Only|Quick)?(?: |$)/ }),
  defineTestTool('lein', [RUNNERS.clojure], { verb: TEST_VERB }),
  defineTestTool('dotnet', [RUNNERS.dotnet], { verb: /^(?:vs)?test(?: |$)/, excludedArgs: / -t / }),
  defineTestTool('rspec jasmine', [RUNNERS.examples], { verb: /^(?!init)/, excludedArgs: / --init / }),
  defineTestTool('rails', [RUNNERS.examples], { verb: /^(?:test(?::(?!prepare)\w+)?|t|spec)(?: |$)/ }),
  defineTestTool('ruby', [RUNNERS.examples], {
    verb: /_(?:test|spec)\.rb|test_\w+\.rb/,
    excludedArgs: / -c /,
    needsOutput: true,
  }),
  defineTestTool('cucumber cucumber-js behat behave', [RUNNERS.cucumber]),
  defineTestTool('phpunit simple-phpunit pest paratest', [RUNNERS.phpunit], {
    excludedArgs: / --(?:init|list-\S+|\w+-configuration) /,
  }),
  defineTestTool('artisan sail codecept', [RUNNERS.phpunit], { verb: /^(?:artisan )?(?:test|dusk|run)(?: |$)/ }),
  defineTestTool('mix', [RUNNERS.examples, RUNNERS.exunit], { verb: /^(?:test|coveralls)(?: |$)/ }),
  defineTestTool('crystal', [RUNNERS.examples], { verb: /^spec/ }),
  defineTestTool('bats', [RUNNERS.examples, RUNNERS.tap], { excludedArgs: / (?:-c|--count) / }),
  defineTestTool('swift', [RUNNERS.swift], { verb: /^test(?! list)/, excludedArgs: / -l / }),
  defineTestTool('xcodebuild', [RUNNERS.swift], { verb: /(?:^| )test(?:-without-building)?(?: |$)/ }),
  defineTestTool('dart flutter', [RUNNERS.dart], { verb: /^(?:run )?test(?: |$)/ }),
  defineTestTool('ctest', [RUNNERS.ctest], { excludedArgs: / (?:-N|--show-only\S*|--print-labels) / }),
  defineTestTool('cmake', [RUNNERS.ctest], { requiredArgs: / (?:--target|-t) test / }),
  defineTestTool('meson', [RUNNERS.meson], { verb: TEST_VERB }),
  defineTestTool('bazel bazelisk', [RUNNERS.bazel], { verb: TEST_VERB }),
  defineTestTool('prove', [RUNNERS.prove], { excludedArgs: / (?:-D|--dry) / }),
  defineTestTool('invoke-pester', [RUNNERS.pester], { needsOutput: true }),
  defineTestTool('zig', [RUNNERS.plain], { verb: /^(?:build )?test(?: |$)/ }),
  defineTestTool('stack cabal dune rebar3 gleam forge', ALL_TEST_PATTERNS, {
    verb: /^(?:test|runtest|eunit|ct)(?: |$)/,
  }),
]

const DEPLOY_TOOLS: Tool[] = [
  defineDeployTool('vercel vc', /^(?:$|\.$|(?:re)?deploy|promote)/, {
    done: /^\W{0,4}(?:Production|Preview|Aliased): https:|^> Success!/m,
    failed: ERROR_LINE,
    excludedArgs: / -v /,
  }),
  defineDeployTool('netlify ntl', DEPLOY_VERB, {
    done: /Deploy is live|(?:Website (?:Draft |draft )?|Draft )URL:|Deploy complete/,
    failed: ERROR_LINE,
  }),
  defineDeployTool('wrangler', /^(?:pages |versions )?(?:deploy|publish)(?: |$)/, {
    done: /^(?:Deployed|Published) \S|Deployment complete!|^Current (?:Version|Deployment) ID/m,
    failed: /\[ERROR\]/,
  }),
  defineDeployTool('fly flyctl', DEPLOY_VERB, {
    done: /Visit your newly deployed app|deployed successfully|update finished: success|is now in a good state/,
    failed: ERROR_LINE,
    excludedArgs: / --build-only /,
  }),
  defineDeployTool('firebase', /^(?:deploy|hosting:channel:deploy)/, {
    done: /Deploy complete!|Channel URL/,
    failed: ERROR_LINE,
  }),
  defineDeployTool('railway', /^(?:up|redeploy)/, {
    done: /Deploy complete|Deployment (?:successful|live)/,
    failed: /(?:Build|Deploy) failed/,
  }),
  defineDeployTool('heroku', /^container:release/, { done: /^Releasing images .{0,80}done/m }),
  defineDeployTool('cdk', DEPLOY_VERB, {
    done: /^ ?✅ +\S+(?: \((?!no changes)[^)]*\))?$/m,
    idle: /\(no changes\)/,
    failed: /❌/,
    excludedArgs: / --no-execute /,
  }),
  defineDeployTool('sam', DEPLOY_VERB, {
    done: /^Successfully created\/updated stack/m,
    idle: /No changes to deploy/,
    failed: ERROR_LINE,
    excludedArgs: / --no-execute-changeset /,
  }),
  defineDeployTool('serverless sls', /^deploy(?! list)/, {
    done: /Service deployed to stack|Function code deployed/,
    idle: /No changes to deploy|Deployment skipped/,
    failed: /^✖/m,
  }),
  defineDeployTool('sst', DEPLOY_VERB, {
    done: /^\W{1,4}(?:Complete|Deployed:)/m,
    idle: /No changes/,
    failed: /^\W{1,4}Failed/m,
  }),
  defineDeployTool('aws', /^(?:cloudformation deploy|lambda update-function-code|deploy create-deployment)/, {
    done: /^Successfully created\/updated stack|"(?:CodeSha256|deploymentId)"/m,
    idle: /No changes to deploy/,
    excludedArgs: / --no-execute-changeset /,
  }),
  defineDeployTool('eb azd copilot', /^(?:svc )?(?:deploy|up)(?: |$)/, {
    done: /update completed successfully|^SUCCESS: Your|Deployed service/m,
    failed: ERROR_LINE,
  }),
  defineDeployTool('gcloud', /^(?:beta |alpha )?(?:run|app|functions)(?: jobs)? deploy/, {
    done: /has been (?:successfully )?deployed|^Deployed service|^state: ACTIVE/m,
    failed: ERROR_LINE,
  }),
  defineDeployTool('az func', /^(?:(?:web|function|container)app (?:deploy|up)(?: |$)|azure functionapp publish)/, {
    done: /Deployment (?:has )?(?:completed )?success/,
    failed: ERROR_LINE,
  }),
  defineDeployTool('supabase', /^functions deploy/, { done: /^Deployed Functions?/m, idle: /No change found/ }),
  defineDeployTool(
    'kamal cap dep convex deployctl deno modal',
    /^(?:\w+ )?(?:re)?deploy(?: |$)(?<!(?:task|run) deploy ?)/,
    {
      done: /^ *Finished all in|deploy:log_revision|[Ss]uccessfully deployed|Deployed Convex functions|App deployed|^View at:/m,
      failed: /^ *ERROR|cap aborted!/m,
    },
  ),
  defineDeployTool('surge gh-pages', /^(?!list|whoami|login|logout|teardown|token)/, {
    done: /Success! - Published|^Published$/m,
  }),
  defineDeployTool('mkdocs', /^gh-deploy/, { done: /Your documentation should shortly be available/ }),
  defineDeployTool('kubectl oc', /^(?:apply(?! (?:view|edit|set)-last)|set image|rollout (?:restart|undo))/, {
    // A job or a pod is a one-off task.
    done: /^(?!pod\/|job[./])[\w.-]+\/\S+ (?:created|configured|serverside-applied|image updated|restarted|rolled back)$/m,
    idle: / unchanged$|^(?:pod\/|job[./])/m,
    failed: /^(?:error:|Error from server|The \w+ ".{0,80}" is invalid)/m,
  }),
  defineDeployTool('helm', /^(?:install|upgrade|rollback)(?: |$)/, {
    done: /^STATUS: deployed|Happy Helming!$(?<!Update Complete.{0,20})/m,
    failed: /^Error:/m,
  }),
  defineDeployTool('helmfile', /^(?:apply|sync)/, {
    done: /^UPDATED RELEASES/m,
    failed: /^FAILED RELEASES/m,
    needsOutput: true,
  }),
  defineDeployTool('terraform tofu terragrunt', /^(?:run-all )?apply/, {
    done: /^Apply complete! Resources: (?!0 added, 0 changed, 0 destroyed)/m,
    idle: /^No changes\.|Resources: 0 added, 0 changed, 0 destroyed/m,
    failed: ERROR_LINE,
    excludedArgs: / -(?:destroy|refresh-only) /,
  }),
  defineDeployTool('pulumi', /^(?:up|update)(?: |$)/, {
    done: /^ +[+~-]+ ?\d+ (?:created|updated|replaced|deleted)/m,
    idle: /^ +\d+ unchanged/m,
    failed: /^ *error:/m,
  }),
  defineDeployTool('argocd', /^app sync/, { done: /^Phase: +Succeeded/m }),
  defineDeployTool('docker', /^stack deploy/, { done: /^(?:Creating|Updating) service /m, failed: /^failed to/m }),
]

const PUBLISH_TOOLS: Tool[] = [
  definePublishTool('npm pnpm yarn bun', /^(?:npm )?publish(?: |$)/, {
    done: /^ ?\+ @?[\w./-]+@\d\S*$(?<!^(?:added|dependencies:)[\s\S]{0,200})|^success Published|Package archive published|^✅ Published/m,
    idle: /no new packages that should be published/,
    failed: /^npm (?:error|ERR!)|ERR_PNPM|^error |\(dry-run\)/m,
  }),
  definePublishTool('changeset lerna', PUBLISH_VERB, {
    done: /packages published successfully|^Successfully published/m,
    idle: /No (?:unpublished projects|changed packages)/,
    failed: /error|ERR!/,
  }),
  definePublishTool('semantic-release release-it np', /^/, {
    done: /Published release \d|^🏁 Done|published 🎉/mu,
    failed: /dry.run/i,
    needsOutput: true,
  }),
  definePublishTool('deno jsr', PUBLISH_VERB, {
    done: /^Successfully published/m,
    idle: /already published/,
    failed: ERROR_LINE,
  }),
  definePublishTool('cargo', PUBLISH_VERB, {
    done: /^ +(?:Published|Uploaded) \S+ v\d/m,
    failed: /^error|aborting upload/m,
    excludedArgs: / -n /,
  }),
  definePublishTool('twine', /^upload/, {
    done: /^View at:|^100% .{0,80}B/m,
    idle: /Skipping .{0,120}already exist/,
    failed: ERROR_LINE,
  }),
  definePublishTool('poetry uv hatch flit pdm maturin rye', PUBLISH_VERB, {
    done: /^ - Uploading \S+ 100%|\.\.\. success$|^Package is at |^View at:|Packages uploaded successfully/m,
    idle: /already exists|File exists\. Skipping/,
    failed: /^(?:error|HTTP Error)|FAILED/m,
  }),
  definePublishTool('gem', /^push/, { done: /^Successfully registered gem/m }),
  definePublishTool('dotnet nuget', /^(?:nuget )?push/, {
    done: /^Your package was pushed/m,
    idle: /already exists/,
    failed: ERROR_LINE,
  }),
  definePublishTool('mvn mvnw', /(?:^| )(?:deploy|release:perform)(?: |$)/, {
    done: /Uploaded to \S+: [\s\S]*BUILD SUCCESS/,
    idle: /Skipping artifact deployment/,
    failed: /BUILD FAILURE/,
  }),
  definePublishTool('gradle gradlew', /(?:^|[ :])publish(?!\w*MavenLocal)\w*(?: |$)/, {
    done: /^> Task \S*:publish\w*$(?=[\s\S]*^BUILD SUCCESSFUL)/m,
    idle: /:publish (?:UP-TO-DATE|SKIPPED)/,
    failed: /^BUILD FAILED/m,
    excludedArgs: / -m /,
  }),
  definePublishTool('sbt', /(?:^|[ +])publish(?:Signed)?(?: |$)/, {
    done: /^\[info\]\s+published /m,
    failed: /^\[error\]/m,
  }),
  definePublishTool('mix gleam rebar3', /^(?:hex[. ])?publish(?! docs)/, {
    done: /^Package published to |^ *Published /m,
    excludedArgs: / --revert /,
  }),
  definePublishTool('dart flutter', /^pub publish/, { done: /Successfully uploaded/, excludedArgs: / -n / }),
  definePublishTool('pod', /^(?:trunk|repo) push/, { done: /successfully published/ }),
  definePublishTool('vsce ovsx', PUBLISH_VERB, { done: /Published \S+ v\d/ }),
  definePublishTool('docker podman buildah helm oras', /^(?:image |compose |manifest )?push/, {
    done: /digest: sha256:\w+ size: \d|^Writing manifest to image destination|^Pushed:? | Pushed $/m,
    failed: /^(?:denied|unauthorized|[Ee]rror)/m,
  }),
  definePublishTool('docker', /^(?:buildx )?(?:build|bake)/, {
    requiredArgs: / --push /,
    done: /pushing manifest for .{0,300} done/,
    failed: ERROR_LINE,
  }),
  definePublishTool('gh glab', /^release (?:create|new)/, {
    done: /^https:\/\/\S+\/releases\/tag\/\S+$|[Rr]elease (?:created|succeeded)/m,
    failed: /^HTTP \d|already exists/m,
    excludedArgs: / (?:-d|--draft) /,
  }),
  definePublishTool('goreleaser', /^(?:release|$)/, {
    done: /release succeeded/,
    failed: /release failed/,
    excludedArgs: / --(?:snapshot|skip[= -]\S*publish\S*) /,
  }),
]

const defineCheckTool = (names: string, verb?: RegExp): Tool => ({
  kind: 'check',
  names,
  verb,
  patterns: [CHECK_PATTERNS],
  excludedArgs: / (?:--init|--watch|-w) /,
})

const CHECK_TOOLS: Tool[] = [
  defineCheckTool(
    'tsc vue-tsc tsgo svelte-check eslint oxlint stylelint mypy pyright basedpyright pylint flake8 staticcheck rubocop phpstan psalm swiftlint shellcheck markdownlint markdownlint-cli2',
  ),
  defineCheckTool('biome ruff ty deno astro', /^(?:check|lint|ci|build)(?: |$)/),
  defineCheckTool('go cargo dotnet swift zig bazel next vite nuxt ng', /^(?:build|vet|check|clippy|lint)(?: |$)/),
  defineCheckTool('golangci-lint', /^run/),
  defineCheckTool('mvn mvnw mix gradle gradlew', /(?:^|[ :])(?:compile\w*|assemble\w*|lint\w*)(?: |$)/),
  defineCheckTool('dart flutter', /^(?:analyze|build)/),
]

export const TOOLS: Tool[] = [
  ...VERSION_CONTROL_TOOLS,
  ...TEST_TOOLS,
  ...CHECK_TOOLS,
  ...DEPLOY_TOOLS,
  ...PUBLISH_TOOLS,
]

/**
 * Flags that precede a program's verb and take a value, which must not be parsed as the verb. Keyed by program names.
 */
export const VALUED_FLAGS: Record<string, string> = {
  git: '-C -c --git-dir --work-tree --namespace -m --message -F -o',
  'gh glab jj hg': '-R --repo --repository --config --at-op -m',
  'npm yarn bun':
    'workspace -w --workspace --prefix --cwd -C -F --filter --registry --loglevel --from --include --exclude --omit --only',
  'pip pip3 conda mamba': '-r -c -e -i -n -t --index-url --target',
  'docker docker-compose': '-f --file -p --project-name --env-file -c --config -e --env --profile --context',
  pnpm: '-F --filter -C --dir --workspace-concurrency --reporter --loglevel',
  'make gmake ninja just task rake': '-C -f --file --directory --justfile -d --dir --working-directory',
  'turbo lerna nx composer': '-F --filter --scope -p --projects -d',
  'go cargo swift': '-C -Z --config --color --manifest-path',
  'mvn mvnw gradle gradlew': '-x --exclude-task -p -pl -f -P --tests',
  'kubectl oc helm helmfile': '-n --namespace --context --kube-context --kubeconfig -e -f',
  'vercel vc': '-t --token -S --scope --cwd -e --env -b --build-env --target -m --meta -A',
  'wrangler fly flyctl firebase cdk sam aws gcloud pulumi poetry uv':
    '-c --config -e --env -a --app -P --project --profile --region -C --cwd -s --stack --context --directory',
}
