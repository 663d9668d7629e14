const LIFETIME_MINUTES = 30;

/**
 * Reports whether a login has timed out.
 * @param {number} loginMs
 * @param {number} nowMs
 * @returns {boolean}
 */
function timedOut(loginMs, nowMs) {
  return nowMs - loginMs > LIFETIME_MINUTES * 1000;
}

module.exports = { timedOut };
