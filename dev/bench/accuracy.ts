import { formatPercentage, printTable } from './measure.ts'
import { printRuleAccuracy } from './rules.ts'
import { scorePaths, scoreShips } from './scores.ts'

export async function printAccuracy(): Promise<void> {
  printTable(
    'Ships and paths',
    ['Set', 'Commands exact', 'With a false ship', 'Paths right'],
    ['', '-second', '-unseen'].map(suffix => {
      const [ships, paths] = [scoreShips(`ships${suffix}`), scorePaths(`paths${suffix}`)]
      const formatAccuracy = ({ total, misclassified }: typeof ships | typeof paths) =>
        formatPercentage(total - misclassified.length, total)
      return [
        suffix.slice(1) || 'first',
        formatAccuracy(ships),
        formatPercentage(ships.falsePositives.length, ships.total),
        formatAccuracy(paths),
      ]
    }),
  )
  await printRuleAccuracy()
}
