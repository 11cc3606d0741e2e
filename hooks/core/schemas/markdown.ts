export const DESK_FILES = ['NOW.md', 'IDEAS.md', 'ROADMAP.md', 'SHIPPED.md', 'DECISIONS.md'] as const
export type DeskFile = (typeof DESK_FILES)[number]

export const EMPTY_THREAD_PLACEHOLDER = '**(no active thread)**'
export const STEPS_LABEL = 'Next physical action:'

export const BRANCH_TEMPLATE = `# NOW
<!-- nowband: this line makes the file your cursor -->

Last touched: never

## Active thread

${EMPTY_THREAD_PLACEHOLDER}

${STEPS_LABEL}
`
export const BACKLOG_TEMPLATE = '# BACKLOG\n\n## Queue\n\n## Quick fixes\n'

export const TEMPLATES: Record<DeskFile, string> = {
  'NOW.md': `${BRANCH_TEMPLATE}\n## Queue\n\n## Quick fixes\n`,
  'IDEAS.md': '# IDEAS\n\n## Inbox\n\n',
  'ROADMAP.md': '# ROADMAP\n\n## Next\n\n## Later\n',
  'SHIPPED.md': '# SHIPPED\n\n<!-- last-sha: -->\n',
  'DECISIONS.md': '# DECISIONS\n',
}

/** Each file's headings, in their order. */
const NOW_HEADINGS = ['Active thread', 'Queue', 'Quick fixes', 'Idea flow', 'Loose ends', 'Leaving this file']
const ROADMAP_HEADINGS = ['Next', 'Later', 'Shipped', 'Non-goals']

export const LISTS = {
  steps: { file: 'NOW.md', heading: 'Active thread', headings: NOW_HEADINGS },
  queue: { file: 'NOW.md', heading: 'Queue', headings: NOW_HEADINGS },
  quick: { file: 'NOW.md', heading: 'Quick fixes', headings: NOW_HEADINGS },
  ideas: { file: 'IDEAS.md', heading: 'Inbox', headings: ['Inbox'] },
  roadmap: { file: 'ROADMAP.md', heading: 'Next', headings: ROADMAP_HEADINGS },
  later: { file: 'ROADMAP.md', heading: 'Later', headings: ROADMAP_HEADINGS },
} as const satisfies Record<string, { file: DeskFile; heading: string; headings: string[] }>
export type ListName = keyof typeof LISTS

export const isListHeading = (title: string): boolean =>
  [...NOW_HEADINGS, ...ROADMAP_HEADINGS, 'Inbox'].includes(title.replace(/ \(.*/, ''))

export const isListName = (name: string): name is ListName => Object.hasOwn(LISTS, name)

/**
 * Returns true if `text` has a nowband or ClauDHD marker. nowband does not own any other NOW.md. NUL characters are
 * ignored, so that UTF-16 text matches.
 */
export function hasCursorMarker(text: string): boolean {
  return /<!--\s*(?:nowband|claudhd)/i.test(text.replaceAll('\0', ''))
}

/** Stores the private desk's queue and quick fixes, separately from each branch's NOW.md. */
export const BACKLOG_FILE = 'BACKLOG.md'

/** The suffix of a step that a handoff wrote, so that the next handoff can replace it. */
export const NOTE_STEP_MARKER = ' <!-- handoff -->'

export const NOTE_HEADINGS = {
  done: 'Done this session',
  decisions: 'Decisions and why',
  deadEnds: 'Dead ends',
  nextSteps: 'Next steps',
  questions: 'Open questions for the user',
  instructions: 'Standing instructions',
  worthKeeping: 'Worth keeping',
  files: 'Files touched',
  commits: 'Commits',
  lastTest: 'Last test',
  failures: 'Last failure',
} as const
