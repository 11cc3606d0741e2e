/** Matches prose by its format, such as `README.md`, and git's own text files, such as `.git/COMMIT_EDITMSG`. */
const PROSE_PATH =
  /\.(?:md|mdx|mdc|markdown|rst|adoc|gitignore)$|(?:^|\/)(?:\.git\/|\.?commit[-_]?(?:msg|message)(?:\.txt)?$)/i
/** Plain text is prose only under a conventional name, such as `NOTES.txt`. Most other `.txt` files feed a build or a test. */
const PROSE_NAME =
  /(?:^|\/)(?:readme|licen[cs]e|copying|notice|authors|changelog|changes|news|todo|notes|llms)(?:\.txt)?$/i
/** Matches a page or a picture in a documentation directory, such as `docs/flow.svg` but not `docs/requirements.txt`. */
const DOCS_ASSET = /^docs?\/(?!.*(?:requirements|constraints|cmakelists)).*\.(?:txt|png|jpe?g|gif|svg|pdf)$/i

/** Returns true if `path` is a file on which no test or build depends. */
export const isDocumentation = (path: string): boolean =>
  PROSE_PATH.test(path) || PROSE_NAME.test(path) || DOCS_ASSET.test(path)
