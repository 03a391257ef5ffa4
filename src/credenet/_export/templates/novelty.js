// As `Density.anomaly`, for a row whose values are each like those in training.
function anomaly({ columns, numeric_columns, category_columns, numbers, categories, mixtures }, row) {
  const features = [], gaps = [], cell = (column) => row[columns.indexOf(column)];
  let overshoot = 0, depth = 0, rarity = 0;
  for (const [at, value] of numeric_columns.map(cell).entries()) {
    const isGap = Number.isNaN(value), scale = numbers.scales[at], valleys = numbers.valleys[at];
    const standard = isGap || !scale ? 0 : 3 * Math.asinh((value - numbers.centres[at]) / scale / 3);
    overshoot = Math.max(overshoot, Math.abs(standard) / numbers.reach[at] - 1);
    if (!isGap) depth = Math.max(depth, valleys[Math.floor(clip(4 * standard + (valleys.length + 1) / 2, 0, valleys.length - 1))]);
    features.push(clip(standard, -8, 8));
    if (numbers.gap_columns.includes(at)) gaps.push(2 * isGap);
  }
  features.push(...gaps);
  for (const [at, code] of category_columns.map(cell).entries()) {
    const { penalties, common } = categories[at], entry = Number.isNaN(code) ? 0 : code + 2;
    rarity = Math.max(rarity, penalties[entry]);
    features.push(...common.map((one) => 2 * (one === entry)));
  }
  const root = Math.sqrt(features.length);
  let total = 35 * overshoot ** 3 + 2 * depth + rarity;
  for (const { means, whiteners, log_peaks } of mixtures) {
    const block = features.splice(0, means[0].length);
    const logs = means.map((mean, k) => {
      const distance = Math.hypot(...whiteners[k].map((line) => line.reduce((sum, w, at) => sum + w * (block[at] - mean[at]), 0)));
      return log_peaks[k] - ((10 + block.length) / 2) * Math.log1p(distance ** 2 / 10);
    });
    const best = Math.max(...logs);
    total -= (best + Math.log(logs.reduce((sum, one) => sum + Math.exp(one - best), 0))) / root;
  }
  return total;
}
