// The first setup file of each test file. What `beforeAll` returns is called after every `afterAll`.
const begin = process[Symbol.for("taskgate.begin")];
const { __vitest_index__: vitest, __vitest_worker__: worker } = globalThis;

if (begin && vitest && worker) {
  const end = begin(worker);
  vitest.beforeAll(() => end, 600_000);
}
