// Package browsertest holds the tests that need a real browser, headless Chromium. It is a module of its
// own so that the product does not depend on chromedp.
package browsertest
