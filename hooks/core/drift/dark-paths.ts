import { createGlobMatcher, type PathMatcher } from '../../lib/globs.ts'

/** Tooling, config, docs, plans and lock files. A glob without a slash matches at any depth. */
const DARK_GLOBS = `
  .* **/.*/**
  *.{md,mdx,mdc,markdown,rst,adoc,asciidoc,org} {docs,doc,documentation,plans,adr,rfcs}/** **/{docs,doc}/**/*.{txt,png,svg,pdf}
  {readme,license,licence,copying,notice,authors,contributors,maintainers,changelog,changes,history,news,todo,notes,plan,roadmap,install,codeowners,owners,version}{,.txt}
  {license,licence}-{mit,apache}* llms.txt citation.cff
  *.{lock,lockb,lockfile,resolved} *{-lock,.lock}.{json,yaml,hcl} npm-shrinkwrap.json
  *.{toml,ini,cfg,conf,properties,yml,yaml,jsonc,json5,env,nix,code-workspace,iml,tfvars} {config,configs,conf}/**/*.{json,xml}
  *.{config,conf}.{js,cjs,mjs,ts,cts,mts,json} {jest,vitest}.{setup,workspace,preset}.* {gulpfile,gruntfile,dangerfile}.* webpack.*.js
  {package,composer,deno,jsr,bower,biome,turbo,nx,project,lerna,rush,angular,nest-cli,vercel,firebase,renovate,nodemon,typedoc,knip,components,app,eas,cdk,global,vcpkg,elm,pyrightconfig,devcontainer,cypress,cspell,launchSettings}.json
  {tsconfig,jsconfig,appsettings,cmakepresets,cmakeuserpresets,release-please}*.json *.{config,rc}
  {makefile,gnumakefile,justfile,rakefile,gemfile,podfile,cartfile,pipfile,brewfile,procfile,vagrantfile,jenkinsfile,fastfile,appfile,earthfile,tiltfile,caddyfile,guardfile,capfile,doxyfile,cpanfile,pylintrc,sconstruct,sconscript}
  makefile.{am,in,pl} {dockerfile,containerfile}{,.*,-*} *.dockerfile *.{mk,cmake,ninja,bazel,bzl,gyp,m4} {build,workspace,buck} docker-bake.hcl
  cmakelists.txt meson.build meson_options.txt meson.options configure{,.ac} conanfile.{txt,py} xmake.lua
  {requirements,constraints}*.{txt,in} *-requirements.txt **/requirements/*.{txt,in} {setup,noxfile}.py manifest.in runtime.txt
  go.{mod,sum,work,work.sum} rust-toolchain build.{rs,zig,zig.zon,xml,sc} *.{gradle,gradle.kts,sbt} gradlew{,.bat} mvnw{,.cmd} gradle/** proguard-rules.pro
  {pom,ivy,phpunit,phpcs,psalm,checkstyle}.xml{,.dist} *.neon{,.dist} rector.php
  *.{csproj,fsproj,vbproj,vcxproj,sln,slnx,props,targets,nuspec,runsettings} paket.dependencies
  *.{gemspec,podspec,cabal,opam,rockspec,nimble,xcconfig} cabal.project{,.*} dune{,-project} mix.exs project.clj deps.edn
  package.swift **/*.{xcodeproj,xcworkspace}/** **/config/{config,dev,test,prod,runtime}.exs`

/** Exceptions to `DARK_GLOBS`: source, tests and content. */
const WORK_GLOBS = `
  **/.well-known/** **/{fixtures,__fixtures__,testdata,test-data,__snapshots__,__mocks__}/**
  *.{test,spec,stories}.{js,jsx,cjs,mjs,ts,tsx} {dockerfile,containerfile}*.{go,rs,py,rb,ts,tsx,js,java,c}
  **/{locales,locale,i18n,translations}/**/*.{yml,yaml,properties,toml} messages*.properties {openapi,swagger}*.{yml,yaml}
  **/{content,_posts,posts,pages,routes,templates,prompts}/**/!(readme|claude|agents).{md,mdx} page.{md,mdx}
  **/src/**/*.{config,conf}.{js,ts} **/src/**/{setup.py,build.rs} **/{tests,lib}/**/{setup.py,build.rs}`

/** Tooling directories, to which `WORK_GLOBS` does not apply. */
const TOOL_DIRECTORY_GLOBS = '.{github,gitlab,claude,cursor,vscode,circleci,husky,changeset}/** docs/**/*.{md,mdx}'

/** Splits `list` at newlines and at commas outside braces, and converts Windows path separators to slashes. */
function splitGlobs(list: string): string[] {
  return (list.match(/(?:\{[^{}\n]*\}|[^,\n])+/g) ?? [])
    .map(glob => glob.trim().replace(/\\(?=[\w*.])/g, '/'))
    .filter(Boolean)
}

function createBuiltInMatcher(): PathMatcher {
  const [isDark, isWork, isTooling] = [DARK_GLOBS, WORK_GLOBS, TOOL_DIRECTORY_GLOBS].map(list =>
    createGlobMatcher(list.trim().split(/\s+/)),
  )
  return path => Boolean(isDark?.(path) && (!isWork?.(path) || isTooling?.(path)))
}

/** Matches a leading `./`, `.worktrees/<name>/` or `.claude/worktrees/<name>/`. */
const WORKTREE_PREFIX = /^(?:\.\/)?(?:\.(?:claude\/)?worktrees\/[^/]+\/)?/

/** `darkPatterns` replaces the built-in list, and `workPatterns` exempts paths from either. So does `!glob`. */
export function createDarkPathMatcher(darkPatterns = '', workPatterns = ''): PathMatcher {
  const globs = splitGlobs(darkPatterns)
  const customGlobs = globs.filter(glob => !glob.startsWith('!'))
  const negatedGlobs = globs.filter(glob => /^!./.test(glob)).map(glob => glob.slice(1))
  const isDark = customGlobs.length > 0 ? createGlobMatcher(customGlobs) : createBuiltInMatcher()
  const isWork = createGlobMatcher([...splitGlobs(workPatterns), ...negatedGlobs])
  return path => {
    const worktreePath = path.replaceAll('\\', '/').replace(WORKTREE_PREFIX, '')
    return isDark(worktreePath) && !isWork(worktreePath)
  }
}
