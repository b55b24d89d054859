// In the sandbox, only the first process may read /proc/self, where Node looks up its own size.
// Test runners ask for that size in their workers, and Vitest hangs if the question throws.
try {
  process.memoryUsage();
} catch {
  const rss = () => process.resourceUsage().maxRSS * 1024;
  const usage = () => {
    const heap = require("v8").getHeapStatistics();
    const { total_heap_size: heapTotal, used_heap_size: heapUsed, external_memory: external } = heap;
    return { rss: rss(), heapTotal, heapUsed, external, arrayBuffers: 0 };
  };
  process.memoryUsage = Object.assign(usage, { rss });
}
