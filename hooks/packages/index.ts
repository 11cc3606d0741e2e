// Claude Code loads only relative ES modules and scans each at start-up, so import each function from its own file.
export { default as ansiRegex } from '../../node_modules/ansi-regex/index.js'
export {
  millisecondsInDay,
  millisecondsInHour,
  millisecondsInMinute,
  millisecondsInSecond,
} from '../../node_modules/date-fns/constants.js'
export { isExists } from '../../node_modules/date-fns/isExists.js'
export { lightFormat } from '../../node_modules/date-fns/lightFormat.js'
export { subDays } from '../../node_modules/date-fns/subDays.js'
export { basename, dirname, isAbsolute, join, normalize } from '../../node_modules/pathe/dist/index.mjs'
export { stemmer } from '../../node_modules/stemmer/index.js'
export { default as stripJsonComments } from '../../node_modules/strip-json-comments/index.js'
export { parseShellWords, picomatch } from './commonjs.js'
