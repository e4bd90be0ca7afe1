// The browser's two stores. Inside another site's frame it may refuse both, and then they last only for this page.

function opened(name) {
  try {
    return window[name];
  } catch {
    const items = new Map();
    return {
      getItem: (key) => items.get(key) ?? null,
      setItem: (key, value) => items.set(key, String(value)),
      removeItem: (key) => items.delete(key),
    };
  }
}

export const browserStore = opened("localStorage");
export const tabStore = opened("sessionStorage");
