export function picomatch(globs: string[], options: { dot: boolean; nocase: boolean }): (path: string) => boolean

export function parseShellWords(source: string, variable: (name: string) => string): (string | { pattern?: string })[]
