// For the console and its tests, so ESLint is run from the top of the repository.
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  {
    files: ["tests/console/load-time", "tests/console/*.js"],
    languageOptions: {
      sourceType: "commonjs",
      globals: { console: false, document: false, performance: false, process: false, URL: false },
    },
  },
  js.configs.recommended,
  {
    files: ["**/*.ts", "**/*.tsx"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      eqeqeq: "error",
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "no-restricted-syntax": [
        "error",
        {
          selector: ":matches(Identifier, JSXIdentifier)[name=/(inner|outer|Adjacent)HTML/i]",
          message: "Users' text stays text, so nothing is written as markup.",
        },
      ],
    },
  },
);
