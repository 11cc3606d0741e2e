// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { matchGoal } from '../../../hooks/core/drift/goal.ts'
import { describe, expect, test } from '../../harness.ts'

describe('core/drift/goal', () => {
  for (const { goal, path, subject, expected } of [
    { goal: 'Checkout retries', path: 'src/retryPolicy.ts', subject: 'fix tests', expected: { paths: 1, commits: 0 } },
    { goal: 'Fix the app', path: 'src/app/index.ts', subject: 'fix it', expected: { paths: 0, commits: 0 } },
    { goal: '修复登录页面', path: 'src/a.ts', subject: '登录时显示错误', expected: { paths: 0, commits: 1 } },
    { goal: '로그인을 고치기', path: 'src/a.ts', subject: '로그인 오류', expected: { paths: 0, commits: 1 } },
    { goal: 'КОРЗИНА', path: 'корзина/a.ts', subject: 'другое', expected: { paths: 1, commits: 0 } },
    { goal: 'Исправить корзину', path: 'src/a.ts', subject: 'Корзина: округление', expected: { paths: 0, commits: 1 } },
    {
      goal: 'Переход на новый API',
      path: 'src/a.ts',
      subject: 'Опечатка на главной',
      expected: { paths: 0, commits: 0 },
    },
    {
      goal: 'Arreglar el pago con tarjeta',
      path: 'src/a.ts',
      subject: 'Logo con sombra',
      expected: { paths: 0, commits: 0 },
    },
  ]) {
    test(`matches the goal "${goal}" against paths and commit subjects in its own script`, () => {
      expect(
        matchGoal(goal, [
          { kind: 'edit', path },
          { kind: 'run', ships: [{ kind: 'commit', subject }] },
        ]),
      ).toEqual(expected)
    })
  }
})
