// Writes numbers as text.

const formatInteger = (number) => Math.round(number).toLocaleString("en");
/** Such as `1.23K`. */
const formatCompact = (number) => number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;
const formatDollars = (usd) => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
/** A count with its noun, such as `1 turn` or `2 turns`. */
const counted = (count, noun, plural = `${noun}s`) => `${formatInteger(count)} ${count === 1 ? noun : plural}`;

const roundTo = (number, decimals) => Number(number.toFixed(decimals));

function formatBytes(size) {
  if (size < 1024) return `${size} B`;
  if (size < 2 ** 20) return `${(size / 1024).toFixed(1)} KiB`;
  return `${(size / 2 ** 20).toFixed(1)} MiB`;
}

function formatDuration(seconds) {
  if (seconds < 120) return `${roundTo(seconds, 1)} s`;
  if (seconds < 7200) return `${roundTo(seconds / 60, 1)} min`;
  return `${roundTo(seconds / 3600, 1)} h`;
}

/** A score as the command line prints it. */
function formatScore(score) {
  if (score == null) return "none";
  const size = Math.abs(score);
  if (size !== 0 && (size < 1e-4 || size >= 1e15)) return score.toExponential(5);
  return String(roundTo(score, 6));
}
