"""Every `code` that an error can have, for the OpenAPI file. A test holds it to the source."""

_BY_STATUS = {
    400: """
        bad_request incomplete_body malformed_json repeated_key
    """,
    401: """
        invalid_key key_required session_ended
    """,
    403: """
        cross_site_request foreign_host forwarded_request role_too_low
    """,
    404: """
        alias_not_found dataset_not_found decision_not_found job_not_found key_not_found model_not_found
        node_not_found route_not_found run_not_found scores_not_found set_not_found version_not_found
    """,
    405: """
        method_not_allowed
    """,
    409: """
        alias_in_use alias_moved dataset_exists dataset_in_use decision_erased decision_of_run
        fingerprint_mismatch idempotency_key_reused incompatible_version job_cancelled job_finished
        key_exists key_from_settings keys_remain model_in_use not_recording secret_not_stored
        version_deleted version_in_use
    """,
    413: """
        body_too_large model_too_large request_out_of_memory table_too_large too_many_rows
        too_much_to_explain too_much_work
    """,
    414: """
        uri_too_long
    """,
    422: """
        absent_feature ambiguous_century ambiguous_marker ambiguous_task blocks_differ categories_needed
        columns_differ empty_part fractional_missing invalid_alias invalid_class_weights invalid_classes
        invalid_condition invalid_costs invalid_cursor invalid_cutoff invalid_edit invalid_features
        invalid_group invalid_monotone invalid_ordered invalid_parameter invalid_policy
        invalid_positive_class invalid_request invalid_rows invalid_tensor invalid_value invalid_weight
        job_out_of_memory job_timed_out malformed_csv malformed_file missing_column missing_order
        model_too_large no_baseline no_decisions no_features no_file no_rows no_training_rows no_tree
        no_validation_set not_an_ensemble not_exportable part_not_offered regions_not_offered repeated_field
        row_too_long row_too_short target_too_large target_too_small too_few_rows too_many_cells
        too_many_classes too_many_columns too_many_folds too_many_groups too_many_rows tree_too_large
        typed_differently undefined_metric unknown_class unknown_column unknown_encoding unknown_feature
        unknown_field unknown_format unknown_method unknown_node unknown_output unknown_parameter
        unknown_rule unknown_sheet unknown_tree unordered_column unordered_parts unsound_model
        unsupported_format unsupported_method unsupported_model unsupported_task validation_mismatch
        validation_overlap value_too_large
    """,
    429: """
        queue_full service_busy
    """,
    431: """
        request_header_fields_too_large
    """,
    500: """
        internal_error job_crashed out_of_memory
    """,
    503: """
        cluster_unavailable database_unavailable decision_not_recorded disk_full queue_unavailable
        request_interrupted schema_mismatch
    """,
}
ERROR_CODES = {status: codes.split() for status, codes in _BY_STATUS.items()}
