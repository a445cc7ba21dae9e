export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
export const mean = (numbers) => numbers.reduce((sum, each) => sum + each, 0) / numbers.length;
export const shown = (number) => number.toLocaleString('en-US', { maximumFractionDigits: number < 10 ? 1 : 0 });
