import type { ModuleImport } from './source-scanner.ts'

/** For each top-level entry of hooks/, the other entries that it may import. */
const ALLOWED_LAYERS: ReadonlyMap<string, readonly string[]> = new Map([
  ['register.ts', ['commands', 'effects', 'ui', 'state', 'storage', 'host.ts', 'core', 'lib', 'packages']],
  ['commands', ['effects', 'ui', 'state', 'host.ts', 'core', 'lib', 'packages']],
  ['effects', ['ui', 'state', 'storage', 'host.ts', 'core', 'lib', 'packages']],
  ['ui', ['state', 'core', 'lib', 'packages']],
  ['state', ['core', 'lib', 'packages']],
  ['storage', ['host.ts', 'core', 'lib', 'packages']],
  ['host.ts', ['core', 'lib', 'packages']],
  ['core', ['lib', 'packages']],
  ['lib', ['packages']],
  ['packages', []],
])

/** Matches the files that may import 'claude-code', such as `hooks/ui/band-view.tsx`. */
const HOST_TYPES_IMPORTER = /^hooks\/(?:register\.ts|host\.ts|ui\/[^/]+\.tsx|(?:commands|effects|storage)\/.+)$/

/** A dependency between two files or directories, with the import that causes it. */
type Edge = { readonly from: string; readonly to: string; readonly cause: ModuleImport }

function formatImport({ importer, specifier }: ModuleImport): string {
  return `${importer} imports '${specifier}'`
}

/** Returns the top-level entry of hooks/ that contains `path`. */
function getLayer(path: string): string {
  return path.split('/')[1] ?? ''
}

/** Returns the rule that an import violates, or undefined if it is allowed. */
function findViolatedRule({ importer, specifier, target }: ModuleImport): string | undefined {
  const layer = getLayer(importer)
  if (specifier === 'claude-code')
    return HOST_TYPES_IMPORTER.test(importer) ? undefined : "a pure module may not import 'claude-code'"
  if (target === undefined) return 'the host loads only relative specifiers'
  if (target.split('/').includes('node_modules'))
    return layer === 'packages' ? undefined : 'only packages may import from node_modules'
  if (!target.startsWith('hooks/')) return 'the target is outside hooks/'
  const targetLayer = getLayer(target)
  if (targetLayer === layer || ALLOWED_LAYERS.get(layer)?.includes(targetLayer)) return undefined
  return `${layer} may not import ${targetLayer}`
}

/** Returns a message for each of `paths` that is in no layer, and for each of `imports` that violates a layer rule. */
export function findLayerViolations(paths: readonly string[], imports: readonly ModuleImport[]): string[] {
  return [
    ...paths.filter(path => !ALLOWED_LAYERS.has(getLayer(path))).map(path => `${path} is in no layer`),
    ...imports.flatMap(moduleImport => {
      const rule = findViolatedRule(moduleImport)
      return rule === undefined ? [] : [`${formatImport(moduleImport)}: ${rule}`]
    }),
  ]
}

/** Returns the edges of a shortest cycle through `start`, or undefined if there is none. */
function findShortestCycle(start: string, outgoingEdges: ReadonlyMap<string, Edge[]>): Edge[] | undefined {
  // Breadth-first search: iterating a Map also visits the entries added during the loop.
  const routes = new Map<string, Edge[]>([[start, []]])
  for (const [node, route] of routes) {
    for (const edge of outgoingEdges.get(node) ?? []) {
      if (edge.to === start) return [...route, edge]
      if (!routes.has(edge.to)) routes.set(edge.to, [...route, edge])
    }
  }
  return undefined
}

/** Returns a shortest cycle through each node that is on one. Cycles over the same nodes are returned once. */
function findCycles(edges: readonly Edge[]): Edge[][] {
  const outgoingEdges = Map.groupBy(edges, edge => edge.from)
  const cyclesByNodes = new Map<string, Edge[]>()
  for (const node of outgoingEdges.keys()) {
    const cycle = findShortestCycle(node, outgoingEdges)
    if (cycle) cyclesByNodes.getOrInsert(JSON.stringify(cycle.map(edge => edge.from).sort()), cycle)
  }
  return [...cyclesByNodes.values()]
}

function formatCycle(cycle: readonly Edge[]): string {
  const heading = [...cycle.map(edge => edge.from), cycle[0]?.from].join(' -> ')
  return [heading, ...cycle.map(edge => `  ${formatImport(edge.cause)}`)].join('\n')
}

function buildFileEdges(imports: readonly ModuleImport[]): Edge[] {
  return imports.flatMap(cause => (cause.target ? [{ from: cause.importer, to: cause.target, cause }] : []))
}

/** Maps a file edge to the two children of its deepest common directory. A directory's name ends with a slash. */
function buildSiblingEdge({ from, to, cause }: Edge): Edge {
  const fromSegments = from.split(/(?<=\/)/)
  const toSegments = to.split(/(?<=\/)/)
  const depth = fromSegments.findIndex((segment, index) => segment !== toSegments[index]) + 1
  return { from: fromSegments.slice(0, depth).join(''), to: toSegments.slice(0, depth).join(''), cause }
}

/** Returns a message for each cycle between files, naming the import behind each edge. */
export function findFileCycles(imports: readonly ModuleImport[]): string[] {
  return findCycles(buildFileEdges(imports)).map(formatCycle)
}

/**
 * Returns a message for each cycle between the children of a directory, at any depth, naming one import for each edge.
 * Each child file is a node of its own. Cycles that contain no directory are left to `findFileCycles`.
 */
export function findDirectoryCycles(imports: readonly ModuleImport[]): string[] {
  return findCycles(buildFileEdges(imports).map(buildSiblingEdge))
    .filter(cycle => cycle.some(edge => edge.from.endsWith('/')))
    .map(formatCycle)
}
