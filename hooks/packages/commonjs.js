// biome-ignore-all assist/source/organizeImports: each file needs the ones above it
import { exported } from './commonjs-scope.js'
import '../../node_modules/picomatch/lib/constants.js'
import '../../node_modules/picomatch/lib/utils.js'
import '../../node_modules/picomatch/lib/scan.js'
import '../../node_modules/picomatch/lib/parse.js'
import * as picomatchModule from '../../node_modules/picomatch/lib/picomatch.js'
import * as shellQuoteModule from '../../node_modules/shell-quote/parse.js'

// `exports` is not deleted, because picomatch reads it on later calls.
delete globalThis.module
delete globalThis.require

// Node supports CommonJS natively and exposes the packages as default exports.
export const picomatch = picomatchModule.default ?? exported[3]
export const parseShellWords = shellQuoteModule.default ?? exported[4]
